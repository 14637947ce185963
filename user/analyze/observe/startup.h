/* Whether a process is still starting: it is young, and runs much code for the first time. */
#pragma once

#include "user/model/event.h"

/* All zeroes is a process that was not seen to start. */
struct startup {
	int64_t until;	     /* the end of the latest interval of start-up, or 0 */
	int64_t first_calls; /* methods compiled for theirs, in the open interval */
};

/* With an EVENT_COUNTERS. */
void startup__end_interval(struct startup *startup, const struct event *event);
