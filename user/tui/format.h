/* Numbers in at most five or six characters, and series as sparklines. */
#pragma once

#include "base/units.h"

enum unit {
	UNIT_TEXT,
	UNIT_ID,       /* 4194304 */
	UNIT_COUNT,    /* 9999, 12.3k */
	UNIT_RATE,     /* 0.3, 9999, 12.3k */
	UNIT_PERCENT,  /* 0.3, 99, without the sign */
	UNIT_BYTES,    /* 1.50G, in powers of 1024 */
	UNIT_DURATION, /* 1.2ms, from nanoseconds */
	UNIT_TIME,     /* 09:30:00.123, from nanoseconds since 1970 */
	UNIT_GRAPH,    /* text that is a picture, which is neither sorted nor filtered */
};

/* A negative number is unknown, and reads "-". Only zero reads "0". */
struct short_text format__number(double number, enum unit unit);
/* 09:30:00 */
struct short_text format__clock(int64_t time);

/*
 * One character for each of @count values, blank for an unknown one. The tallest stands for
 * @full, which none may pass. Free the result.
 */
char *format__sparkline(const double *series, size_t count, double full);
/* @width characters, filled to @share of 1. Free the result. */
char *format__bar(double share, size_t width);
