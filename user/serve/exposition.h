/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdio.h>

#include "base/util.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define LABEL_VALUE_LIMIT 256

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

/*
 * Appends name="value" to a list of labels, which starts as NULL and is freed by the caller. An
 * empty value adds nothing. Values are made printable and cut to LABEL_VALUE_LIMIT.
 */
void labels__add(char **labels, const char *name, const char *value);

void family__write_header(const struct family *family, FILE *out);
/* One series, unless @value is unknown. Its labels come in two lists, and either may be NULL. */
void family__write(const struct family *family, FILE *out, const char *labels, const char *more,
		   int64_t value);
void family__write_durations(const struct family *family, FILE *out, const char *labels,
			     const struct durations *durations);
/* A whole family that has one series and no labels, unless @value is unknown. */
void family__write_single(const struct family *family, FILE *out, int64_t value);
