/* Whether a process is still starting: it is young, and runs much code for the first time. */
#pragma once

#include "user/model/event.h"

struct startup {
	int64_t longest_ns;  /* the age from which a process is no longer young */
	int64_t until;	     /* the end of the latest interval of start-up, or 0 */
	int64_t first_calls; /* methods compiled for theirs, in the open interval */
};

/* With an EVENT_COUNTERS. */
void startup__end_interval(struct startup *startup, const struct event *event);
