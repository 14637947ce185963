/* Sizes, durations and times, as people read and type them. */
#pragma once

#include "base/util.h"

/* Returned by value, so that several can be arguments of one printf: units__bytes(n).text. */
struct short_text {
	char text[40];
};

/* A negative amount is an unknown one, and reads "-". */
struct short_text units__bytes(int64_t bytes);	  /* 1.50MiB */
struct short_text units__duration(int64_t ns);	  /* 12.3ms */
struct short_text units__count(int64_t count);	  /* 1,234,567 */
struct short_text units__rfc3339(int64_t ns);	  /* 2026-01-31T09:30:00.123456Z */
struct short_text units__time_of_day(int64_t ns); /* 09:30:00.123, local time */

/* With the fewest digits that read back as the same float or double. */
struct short_text units__real(double value, bool is_single);

/* "500ms", "1.5 s", "2m", "1h30m"; a bare number counts @bare_ns. Returns 0 or -EINVAL. */
int units__parse_duration(const char *text, int64_t bare_ns, int64_t *ns);

/* "64k", "100MB", "1.5GiB", all in powers of 1024; a bare number is bytes. Returns 0 or -EINVAL. */
int units__parse_bytes(const char *text, int64_t *bytes);

/* A whole decimal number from @min to @max. Returns 0 or -EINVAL. */
int units__parse_int(const char *text, int64_t min, int64_t max, int64_t *value);
