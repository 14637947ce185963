/* What gc --explain adds for one process. All zeroes is an empty one. */
#pragma once

#include "user/model/event.h"

struct explanation {
	struct event *pauses[2]; /* of the collection that comes next, or has just come */
	bool gc_came;
	struct pause_event sum;
};

/* Sees every event of the process. */
void explanation__add(struct explanation *explanation, const struct event *event);
void explanation__release(struct explanation *explanation);

/* The pauses of the EVENT_GC that was added last. */
void explanation__print(const struct explanation *explanation, bool json, bool stacks);
void explanation__summarize(const struct explanation *explanation);
