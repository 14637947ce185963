/*
 * The last stretch of a stream, in bounded memory. When that runs out, the oldest events of the
 * bulkiest kind go first, so a storm of exceptions does not cost the GCs and counters around it.
 *
 * A look at a heap is kept or dropped whole. Looks are rare, so the last two at each process stay
 * however old they are.
 */
#pragma once

#include "user/model/event.h"

struct window;

/* @byte_limit covers events, their text and their stacks. */
struct window *window__new(int64_t span_ns, size_t byte_limit);
void window__free(struct window *window);

void window__add(struct window *window, const struct event *event);
/* Lets time pass when no event comes. @now is by the clock of the events. */
void window__advance(struct window *window, int64_t now);
/* From now on nothing leaves for its age, so that what follows a trigger is added to what led to
 * it. */
void window__hold(struct window *window);
size_t window__bytes(const struct window *window);

/*
 * Sends a well-formed stream: the host, the processes, an EVENT_LOST for each kind of which some
 * had to be dropped, and the events in the order in which they came. The window stays as it is.
 */
void window__replay(const struct window *window, const struct event_sink *sink);
/* The same for no more than the last @span_ns. Less than the window leaves out older looks too. */
void window__replay_last(const struct window *window, int64_t span_ns,
			 const struct event_sink *sink);
