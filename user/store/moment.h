/* A point in a recording, as it is typed after --from or --to. */
#pragma once

#include "base/util.h"

enum moment_kind {
	MOMENT_NONE,
	MOMENT_AFTER_START, /* 90s */
	MOMENT_BEFORE_END,  /* -30s */
	MOMENT_TIME_OF_DAY, /* 09:30:05.250, as views print it */
	MOMENT_ABSOLUTE,    /* 2026-01-31T09:30:05Z, as --json prints it */
};

struct moment {
	enum moment_kind kind;
	int64_t ns;
	bool local;	      /* no zone was given */
	bool may_be_offset;   /* hh:mm:ss, which is also how .NET writes a duration */
	int64_t zone_seconds; /* else this far east of UTC */
};

/* Returns 0, -EDOM for a day that no month has, or -EINVAL. */
int moment__parse(struct moment *moment, const char *text);
/* Whether it is no time of day in a recording from @start to @end, but fits it as an offset. */
bool moment__is_offset(const struct moment *moment, int64_t start, int64_t end);
/* The time that @moment means in a recording from @start to @end, or @otherwise if it is none. */
int64_t moment__resolve(const struct moment *moment, int64_t start, int64_t end, int64_t otherwise);
