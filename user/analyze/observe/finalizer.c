#include "user/analyze/observe/finalizer.h"

#include "base/text.h"

#define THREAD_NAME ".NET Finalizer"

const struct frame *stack__finalizer(const struct stack *stack)
{
	for (size_t i = stack ? stack->depth : 0; i--;)
		if (stack->frames[i]->kind == FRAME_MANAGED &&
		    text__ends_with(stack->frames[i]->name, ".Finalize()"))
			return stack->frames[i];
	return NULL;
}

void finalizer_observation__add(struct finalizer_observation *finalizer, const struct event *event)
{
	int64_t time = MAX(event->time, 1);

	/* A thread that a finalizer starts inherits the name, and comes later. */
	if (event->kind != EVENT_THREAD || !event->stack ||
	    (finalizer->first_seen ? event->tid != finalizer->tid
				   : !text__equal(event->thread.name, THREAD_NAME)))
		return;
	if (!finalizer->first_seen || event->thread.state == THREAD_RUNNING ||
	    event->thread.switches != finalizer->switches)
		finalizer->still_since = time;
	finalizer->tid = event->tid;
	finalizer->first_seen = finalizer->first_seen ?: time;
	finalizer->last_seen = time;
	finalizer->switches = event->thread.switches;
	if (event->thread.state != THREAD_STOPPED && stack__finalizer(event->stack)) {
		finalizer->busy_since = finalizer->busy_since ?: time;
		tally__note(&finalizer->sightings, NULL, UNKNOWN, event->stack, 1);
	} else {
		finalizer->busy_since = 0;
		tally__free(&finalizer->sightings);
	}
}
