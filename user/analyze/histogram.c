#include "user/analyze/histogram.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "user/model/schema.h"

#define STEPS (1 << HISTOGRAM_STEP_BITS)
#define ROWS (HISTOGRAM_BUCKETS / STEPS)
#define BAR_WIDTH 40

static size_t bucket_of(int64_t value)
{
	int shift;

	if (value < STEPS)
		return value;
	shift = 63 - __builtin_clzll(value) - HISTOGRAM_STEP_BITS;
	return MIN((int64_t)shift * STEPS + (value >> shift), HISTOGRAM_BUCKETS - 1);
}

static int64_t bucket_start(size_t bucket)
{
	if (bucket < STEPS)
		return (int64_t)bucket;
	return (int64_t)(STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

void histogram__add(struct histogram *histogram, int64_t ns)
{
	if (ns < 0)
		return;
	histogram->min = histogram->count ? MIN(histogram->min, ns) : ns;
	histogram->max = MAX(histogram->max, ns);
	histogram->count++;
	if (__builtin_add_overflow(histogram->sum, ns, &histogram->sum))
		histogram->sum = INT64_MAX;
	histogram->buckets[bucket_of(ns)]++;
}

int64_t histogram__percentile(const struct histogram *histogram, double percent)
{
	int64_t rank = (int64_t)ceil((double)histogram->count * percent / 100), seen = 0;

	if (!histogram->count)
		return UNKNOWN;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS && rank < histogram->count; i++) {
		int64_t middle = (bucket_start(i) + bucket_start(i + 1)) / 2;

		seen += histogram->buckets[i];
		if (seen >= rank)
			return MAX(MIN(middle, histogram->max), histogram->min);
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
