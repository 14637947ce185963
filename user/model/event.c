#include "user/model/event.h"

#include <stdlib.h>

const void *event__record(const struct event *event)
{
	return event->kind == EVENT_PROCESS ? (const void *)event->process : event;
}

struct event event__make(enum event_kind kind, int64_t time, const struct process *process)
{
	struct event event = { .kind = kind, .time = time, .process = process, .tid = UNKNOWN };

	if (kind != EVENT_PROCESS)
		schema__clear(event__schema(kind), &event);
	return event;
}

struct event *event__clone(const struct event *event)
{
	struct event *copy = xcalloc(1, sizeof(*copy));

	*copy = *event;
	process__ref(copy->process);
	if (copy->kind != EVENT_PROCESS)
		schema__own(event__schema(copy->kind), copy);
	return copy;
}

void event__free(struct event *event)
{
	if (!event)
		return;
	if (event->kind != EVENT_PROCESS)
		schema__release(event__schema(event->kind), event);
	process__unref(event->process);
	free(event);
}

static int64_t duration_of(const struct event *event)
{
	switch (event->kind) {
	case EVENT_COUNTERS:
		return event->counters.interval_ns;
	case EVENT_GC:
		return MAX(event->gc.duration_ns, event->gc.pause_ns);
	case EVENT_PAUSE:
		return event->pause.pause_ns;
	case EVENT_JIT:
		return event->jit.duration_ns;
	case EVENT_PEER:
		return event->peer.interval_ns;
	case EVENT_ROUTE:
		return event->route.interval_ns;
	case EVENT_LOCK:
		return event->lock.wait_ns;
	default:
		return 0;
	}
}

int64_t event__end(const struct event *event)
{
	int64_t duration_ns = duration_of(event), end;

	if (duration_ns < 0 || __builtin_add_overflow(event->time, duration_ns, &end))
		return event->time;
	return end;
}

bool gc_reason__is_induced(int64_t reason)
{
	return reason == GC_REASON_INDUCED || reason == GC_REASON_INDUCED_NOT_FORCED ||
	       reason == GC_REASON_INDUCED_COMPACTING || reason == GC_REASON_INDUCED_AGGRESSIVE;
}

size_t gc_event__pauses(const struct event *event, struct time_span pauses[2])
{
	const struct gc_event *gc = &event->gc;
	int64_t first_ns = gc->pause_ns - MAX(gc->second_pause_ns, 0);
	size_t count = 0;

	if (first_ns > 0)
		pauses[count++] = (struct time_span){ event->time, first_ns };
	if (gc->second_pause_ns > 0)
		pauses[count++] = (struct time_span){ gc->second_pause_time, gc->second_pause_ns };
	return count;
}
