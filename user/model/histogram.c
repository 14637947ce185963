#include "user/model/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "user/model/schema.h"

#define STEPS (1 << HISTOGRAM_STEP_BITS)
#define ROWS (HISTOGRAM_BUCKETS / STEPS)
#define BAR_WIDTH 40

static size_t bucket_of(int64_t value)
{
	int shift;

	if (value < STEPS)
		return MAX(value, 0);
	shift = 63 - __builtin_clzll(value) - HISTOGRAM_STEP_BITS;
	return MIN((int64_t)shift * STEPS + (value >> shift), HISTOGRAM_BUCKETS - 1);
}

static int64_t bucket_start(size_t bucket)
{
	if (bucket < STEPS)
		return (int64_t)bucket;
	return (int64_t)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

static int64_t bucket_middle(size_t bucket)
{
	return (bucket_start(bucket) + bucket_start(bucket + 1)) / 2;
}

int64_t histogram__round(int64_t ns)
{
	return bucket_middle(bucket_of(ns));
}

/* The value that stands for all in a bucket. */
static int64_t bucket_value(const struct histogram *histogram, size_t bucket)
{
	int64_t middle = bucket_middle(bucket);

	return MAX(MIN(middle, histogram->max), histogram->min);
}

void histogram__add_many(struct histogram *histogram, int64_t ns, int64_t count)
{
	int64_t all_ns;

	if (ns < 0 || count <= 0)
		return;
	histogram->min = histogram->count ? MIN(histogram->min, ns) : ns;
	histogram->max = MAX(histogram->max, ns);
	total__add(&histogram->count, count);
	total__add(&histogram->sum,
		   __builtin_mul_overflow(ns, count, &all_ns) ? INT64_MAX : all_ns);
	histogram->buckets[bucket_of(ns)] += count;
}

void histogram__add(struct histogram *histogram, int64_t ns)
{
	histogram__add_many(histogram, ns, 1);
}

char *histogram__encode(const struct histogram *histogram)
{
	char *text = NULL, separator = '[';
	size_t size;
	FILE *out = histogram->count ? open_memstream(&text, &size) : NULL;

	if (!out)
		return NULL;
	for (size_t i = bucket_of(histogram->min); i <= bucket_of(histogram->max); i++) {
		if (!histogram->buckets[i])
			continue;
		fprintf(out, "%c[%" PRId64 ",%" PRIu32 "]", separator, bucket_value(histogram, i),
			histogram->buckets[i]);
		separator = ',';
	}
	fputs(separator == '[' ? "[]" : "]", out);
	fclose(out);
	return text;
}

bool histogram__next_encoded(const char **text, int64_t *ns, int64_t *count)
{
	const char *pair = *text ? *text + strspn(*text, "[], ") : "";
	char *end;

	*ns = strtoll(pair, &end, 10);
	if (end == pair || *end != ',')
		return false;
	*count = strtoll(end + 1, &end, 10);
	*text = end;
	return *end == ']' && *ns >= 0 && *count >= 0 && *count <= UINT32_MAX;
}

void histogram__add_encoded(struct histogram *histogram, const char *text)
{
	for (int64_t ns, count; histogram__next_encoded(&text, &ns, &count);)
		histogram__add_many(histogram, ns, count);
}

int64_t histogram__percentile(const struct histogram *histogram, double percent)
{
	int64_t rank = (int64_t)ceil((double)histogram->count * percent / 100), seen = 0;

	if (!histogram->count)
		return UNKNOWN;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS && rank < histogram->count; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return bucket_value(histogram, i);
	}
	return histogram->max;
}

void histogram__print(const struct histogram *histogram, FILE *out)
{
	int64_t rows[ROWS] = { 0 }, tallest = 0;

	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		rows[i / STEPS] += histogram->buckets[i];
		tallest = MAX(tallest, rows[i / STEPS]);
	}
	if (!tallest)
		return;

	for (size_t row = bucket_of(histogram->min) / STEPS;
	     row <= bucket_of(histogram->max) / STEPS; row++) {
		int64_t bar = (rows[row] * BAR_WIDTH + tallest - 1) / tallest;

		fprintf(out, "  %7s - %-7s %8" PRId64 "%s",
			units__duration(bucket_start(row * STEPS)).text,
			units__duration(bucket_start((row + 1) * STEPS)).text, rows[row],
			bar ? " " : "");
		while (bar--)
			fputc('#', out);
		fputc('\n', out);
	}
}
