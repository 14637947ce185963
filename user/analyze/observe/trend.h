/* Which of a timeline's levels keep rising. */
#pragma once

#include "user/analyze/observe/timeline.h"

struct growth {
	int64_t amount; /* 0 if there is none */
	int64_t start, ns;
};

/* The longest rise, up to the end, in which most moments took part. */
struct growth timeline__growth(const struct timeline *timeline, enum level level);
/* By how much @level changed between the ends of @period; 0 if that is not known. */
int64_t timeline__change(const struct timeline *timeline, enum level level,
			 const struct growth *period);
/* The last that is known, or UNKNOWN. */
int64_t timeline__level(const struct timeline *timeline, enum level level);
/* When its last interval ends, or 0. */
int64_t timeline__end(const struct timeline *timeline);

/* These are signs, cheap to ask for, and each holds for a while once it has been seen. */
/* True if @level rose faster than @rate a second in any interval of the last @ns. */
bool timeline__rose(const struct timeline *timeline, enum level level, int64_t rate, int64_t ns);
/* True if, in the last @ns, @level twice reached a new height, and @amount above the first. */
bool timeline__climbed(const struct timeline *timeline, enum level level, int64_t amount,
		       int64_t ns);
/* True if @level is, or just was, @amount above an earlier one, having risen at @rate a second. */
bool timeline__is_up(const struct timeline *timeline, enum level level, int64_t amount,
		     int64_t rate);

/*
 * How much growth counts over @ns, if @amount does over ten seconds. It goes by the square root of
 * the time, as chance does, so a longer watch finds a slower leak.
 */
int64_t growth__needed(int64_t amount, int64_t ns);
int64_t growth__rate(const struct growth *growth);
/* Until @level reaches @limit at this rate, or UNKNOWN. */
int64_t growth__time_left(const struct growth *growth, int64_t level, int64_t limit);
