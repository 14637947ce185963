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

/* An unknown value is ignored. */
void histogram__add(struct histogram *histogram, int64_t ns);
/* Within 2% of the value at that rank, or UNKNOWN if it is empty. */
int64_t histogram__percentile(const struct histogram *histogram, double percent);
/* A bar for each power of two, indented by two spaces. */
void histogram__print(const struct histogram *histogram, FILE *out);
