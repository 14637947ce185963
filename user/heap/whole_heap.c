#include "user/heap/whole_heap.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "user/heap/reader.h"
#include "user/heap/walk_events.h"
#include "user/model/event_wire.h"
#include "user/model/heap_look.h"

#define HOLDER_LIMIT 100

static void write_event(void *out, const struct event *event)
{
	struct event copy = *event;
	struct rusage usage;

	if (event->kind == EVENT_HEAP && !getrusage(RUSAGE_SELF, &usage))
		copy.heap.reader_bytes = usage.ru_maxrss * 1024;
	event_wire__write(out, &copy);
}

/* Returns how many objects it has reached. */
static uint64_t describe(struct heap_walk *walk, const struct look_request *request,
			 struct look_answer *answer)
{
	look_answer__begin(answer);
	walk_events__send(walk, *request->only_type ? request->only_type : NULL, request->row_limit,
			  &(struct event_sink){ write_event, answer->out });
	return walk->dominators ? walk->reachable_count : 0;
}

const char *whole_heap__read(const struct look_reader *reader)
{
	const struct look_request *request = reader->request;
	int64_t began = clock__monotonic();
	struct look_answer first, second;
	struct heap_walk walk;
	uint64_t reached;

	heap_walk__init(&walk, reader->runtime, reader->walk);
	if (!heap_walk__run(&walk))
		return xstrdup(walk.problem.text);
	reached = describe(&walk, request, &first);
	if (heap_walk__is_doubtful(&walk) &&
	    clock__monotonic() - began <= request->timeout_ns / 3 && heap_walk__run(&walk) &&
	    describe(&walk, request, &second) > reached)
		look_answer__send(&second);
	else
		look_answer__send(&first);
	return NULL;
}

#define send_each(events, sink)                                                                    \
	vec_for_each(event, events)                                                                \
	event_sink__send(sink, *event)

static void send_look(const struct heap_look *look, const struct event_sink *sink)
{
	struct heap_holders holders = heap_holders__find(look, NULL, HOLDER_LIMIT);

	send_each(&look->generations, sink);
	send_each(&look->types, sink);
	send_each(&look->nodes, sink);
	vec_for_each(holder, &holders.all)
		event_sink__send(sink, holder->event);
	send_each(&look->pins, sink);
	send_each(&look->assemblies, sink);
	event_sink__send(sink, look->heap);
	heap_holders__free(&holders);
}

bool whole_heap__deliver(struct look_delivery *delivery, struct cursor answer)
{
	struct heap_look look = { 0 };
	bool is_whole = false;
	struct event event;

	while (!is_whole && event_wire__read(&answer, &event)) {
		event.time = delivery->stamp.time;
		event.process = delivery->stamp.process;
		is_whole = event_kind__is_of_heap(event.kind) && heap_look__add(&look, &event);
	}
	if (is_whole) {
		look.heap->heap.duration_ns = delivery->duration_ns;
		send_look(&look, &delivery->sink);
	}
	heap_look__free(&look);
	return is_whole;
}
