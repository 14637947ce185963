/* Counts of durations in buckets about 3% wide, so that memory stays fixed. Zeroes are empty. */
#pragma once

#include <stdio.h>

#include "base/util.h"

#define HISTOGRAM_STEP_BITS 5
/* Up to 2^42 ns, which is over an hour. */
#define HISTOGRAM_BUCKETS ((42 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

struct histogram {
	int64_t count, sum, min, max;
	uint32_t buckets[HISTOGRAM_BUCKETS];
};

/* The middle of the bucket that @ns falls in. */
int64_t histogram__round(int64_t ns);

/* An unknown value is ignored. */
void histogram__add(struct histogram *histogram, int64_t ns);
void histogram__add_many(struct histogram *histogram, int64_t ns, int64_t count);
/* As JSON, [[NANOSECONDS,COUNT],...], or NULL if it is empty. Free the result. */
char *histogram__encode(const struct histogram *histogram);
/* Reads the next pair of such a text, which may be NULL or malformed, and moves past it. */
bool histogram__next_encoded(const char **text, int64_t *ns, int64_t *count);
void histogram__add_encoded(struct histogram *histogram, const char *text);
/* Within 2% of the value at that rank, or UNKNOWN if it is empty. */
int64_t histogram__percentile(const struct histogram *histogram, double percent);
/* A bar for each power of two, indented by two spaces. */
void histogram__print(const struct histogram *histogram, FILE *out);
