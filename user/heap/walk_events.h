/* From a walk to the events of a look, but for its holders, which follow from its nodes. */
#pragma once

#include "clr/walk/walk.h"
#include "user/model/event.h"

/* Sends the largest @row_limit types and nodes. Names, counts and sizes only: no value. */
void walk_events__send(struct heap_walk *walk, const char *only_type, size_t row_limit,
		       const struct event_sink *sink);
