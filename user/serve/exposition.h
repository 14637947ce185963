/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdio.h>

#include "user/model/tally.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define LABEL_VALUE_LIMIT 256
/* Of one label whose values come from outside, such as the type of an exception. */
#define LABEL_COUNT_LIMIT 50
/* OpenTelemetry's name for every value past that limit, and for one that is not known. */
#define LABEL_OTHER "_OTHER"

enum metric_type {
	METRIC_COUNTER,
	METRIC_GAUGE,
	METRIC_HISTOGRAM,
};

/* All series of one name. With "_seconds" in the name, values are given in nanoseconds. */
struct family {
	const char *name;
	enum metric_type type;
	const char *help;
};

#define DURATION_BUCKETS 12

/* A histogram with the few buckets, from 100us to 5s, that are worth a series each. */
struct durations {
	int64_t buckets[DURATION_BUCKETS + 1];
	int64_t sum_ns;
};

/* An unknown duration is ignored. */
void durations__add(struct durations *durations, int64_t ns);
/* Adds @count to the bucket of @ns, and nothing to the sum. */
void durations__count(struct durations *durations, int64_t ns, int64_t count);

/*
 * Appends name="value" to a list of labels, which starts as NULL and is freed by the caller. An
 * empty value adds nothing. Values are made printable and cut to LABEL_VALUE_LIMIT.
 */
void labels__add(char **labels, const char *name, const char *value);

/* An empty tally for the values of one such label. Use tally__free(). */
struct tally label_counts__make(void);
/* An unknown count is ignored. */
void label_counts__add(struct tally *counts, const char *value, int64_t count);

void family__write_header(const struct family *family, FILE *out);
/* One series, unless @value is unknown. Its labels come in two lists, and either may be NULL. */
void family__write(const struct family *family, FILE *out, const char *labels, const char *more,
		   int64_t value);
/* A series for each of @counts, whose label is called @label_name. */
void family__write_counts(const struct family *family, FILE *out, const char *labels,
			  const char *label_name, const struct tally *counts);
void family__write_durations(const struct family *family, FILE *out, const char *labels,
			     const struct durations *durations);
/* A whole family that has one series and no labels, unless @value is unknown. */
void family__write_single(const struct family *family, FILE *out, int64_t value);
