/* What the snapshots show of the finalizer thread. All zeroes is one that has not been seen. */
#pragma once

#include "user/analyze/observe/ranking.h"
#include "user/model/event.h"

struct finalizer_observation {
	int64_t tid, first_seen, last_seen;
	int64_t busy_since;  /* it was in a finalizer in every snapshot from then on; or 0 */
	int64_t still_since; /* it has not run since */
	int64_t switches;
	struct tally sightings; /* since it has been busy */
};

void finalizer_observation__add(struct finalizer_observation *finalizer, const struct event *event);

/* The outermost Finalize() on @stack, or NULL. Accepts NULL. */
const struct frame *stack__finalizer(const struct stack *stack);
