/* The parts of a pause, for all that show them. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"

enum pause_part {
	PAUSE_SUSPEND,
	PAUSE_WORK,
	PAUSE_CPU_WAIT,
	PAUSE_THROTTLED,
	PAUSE_FAULTS,
	PAUSE_OTHER,
	PAUSE_PART_COUNT,
};

/* "GC work" and so on. */
const char *pause_part__name(enum pause_part part);
int64_t pause_part__ns(const struct pause_event *pause, enum pause_part part);

/* Adds the length and the parts of @pause to @sum. */
void pause__add(struct pause_event *sum, const struct pause_event *pause);
/* What to blame: GC work, unless something else took a quarter of the pause. */
enum pause_part pause__cause(const struct pause_event *pause);
/* "GC work 12.0ms (60%), throttled 8.00ms (40%)", largest first, without a newline. */
void pause__print_parts(const struct pause_event *pause, FILE *out);
