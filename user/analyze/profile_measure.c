/* What each kind of profile takes from the events. */
#include "user/analyze/chain_looks.h"
#include "user/analyze/profile.h"
#include "user/model/plumbing.h"

const struct profile_measure profile_measures[PROFILE_KIND_COUNT] = {
	[PROFILE_CPU] = { "cpu", "CPU time", "samples", PROFILE_NANOSECONDS, SUBJECT_CPU,
			  "sample" },
	[PROFILE_OFF_CPU] = { "off-cpu", "Off-CPU time", "samples", PROFILE_NANOSECONDS,
			      SUBJECT_OFF_CPU, "wait" },
	[PROFILE_WALL] = { "wall", "Wall time", "samples", PROFILE_NANOSECONDS,
			   SUBJECT_CPU | SUBJECT_OFF_CPU },
	[PROFILE_ALLOC] = { "alloc", "Allocation", "samples", PROFILE_BYTES, SUBJECT_ALLOC },
	[PROFILE_LOCK] = { "locks", "Lock wait", "waits", PROFILE_NANOSECONDS, SUBJECT_LOCKS },
	[PROFILE_EXCEPTIONS] = { "exceptions", "Exceptions", "throws", PROFILE_COUNT,
				 SUBJECT_EXCEPTIONS },
	[PROFILE_UNMANAGED] = { "unmanaged", "Native growth", "samples", PROFILE_BYTES,
				SUBJECT_UNMANAGED },
	[PROFILE_REQUESTS] = { "requests", "Time in requests", "samples", PROFILE_NANOSECONDS,
			       SUBJECT_REQUEST_SAMPLES },
	[PROFILE_HEAP] = { "heap", "Retained memory", "paths", PROFILE_BYTES, SUBJECT_HEAP },
	[PROFILE_HEAP_GROWTH] = { "heap-growth", "Heap growth", "paths", PROFILE_BYTES,
				  SUBJECT_HEAP },
};

const char *const profile_unit_names[] = { "nanoseconds", "bytes", "count", NULL };

struct short_text profile_measure__format(const struct profile_measure *measure, int64_t weight)
{
	if (measure->unit == PROFILE_NANOSECONDS)
		return units__duration(weight);
	return measure->unit == PROFILE_BYTES ? units__bytes(weight) : units__count(weight);
}

int64_t profile_measure__weigh(enum profile_kind kind, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SAMPLE:
		if (kind == PROFILE_WALL ||
		    kind == (event->sample.on_cpu ? PROFILE_CPU : PROFILE_OFF_CPU))
			return event->sample.weight_ns;
		return UNKNOWN;
	case EVENT_ALLOC:
		return kind == PROFILE_ALLOC ? event->alloc.bytes : UNKNOWN;
	case EVENT_LOCK:
		return kind == PROFILE_LOCK ? event->lock.wait_ns : UNKNOWN;
	case EVENT_REQUEST_SAMPLE:
		return kind == PROFILE_REQUESTS ? event->request_sample.weight_ns : UNKNOWN;
	case EVENT_EXCEPTION:
		return kind == PROFILE_EXCEPTIONS ? 1 : UNKNOWN;
	default:
		return UNKNOWN;
	}
}

bool profile_measure__is_idle(const struct event *event)
{
	return event->kind == EVENT_SAMPLE && event->sample.idle > 0 && !event->sample.on_cpu;
}

/* A type gets a separate frame for each heap, because the heaps differ so much in cost. */
static const struct frame *allocated_type(const struct alloc_event *alloc)
{
	const char *heap =
		alloc->heap == ALLOC_SMALL ? NULL : enum__name(alloc_heap_names, alloc->heap);
	char *name = heap ? xasprintf("%s (%s heap)", alloc->type, heap) : NULL;
	const struct frame *frame = frame__intern(FRAME_TYPE, name ?: alloc->type, "");

	free(name);
	return frame;
}

/* The route takes the place of Kestrel's loop, which a request on a new stream does not have yet.
 */
static const struct stack *stack_of_request(const struct event *event)
{
	const struct request_sample_event *sample = &event->request_sample;
	char *wait =
		sample->wait.kind == AWAIT_RUNNING
			? xstrdup("[running]")
			: xasprintf("[waiting for %s]", sample->wait.text ?: "something unknown");
	const struct stack *stack = event->stack;
	char route[ROUTE_LABEL_SIZE];
	struct stack_builder kept;

	kept.depth = 0;
	stack_builder__add(&kept, frame__intern(FRAME_WAIT, wait, ""), NULL);
	for (size_t i = 0; stack && i < stack->depth && kept.depth < STACK_DEPTH_LIMIT - 1; i++)
		if (i + 1 < stack->depth ||
		    !strstr(stack->frames[i]->name, "HttpProtocol.ProcessRequests"))
			stack_builder__copy(&kept, stack, i);
	route__label(route, sample->method, sample->route);
	stack_builder__add(&kept, frame__intern(FRAME_ROUTE, route, ""), NULL);
	stack = stack_builder__intern(&kept);
	frame__unref(kept.frames[0]);
	frame__unref(kept.frames[kept.depth - 1]);
	free(wait);
	return stack;
}

const struct stack *profile_measure__stack(const struct event *event)
{
	const struct frame *leaf = NULL, *missing = NULL;
	const struct stack *stack = event->stack;
	struct stack_builder kept;

	if (event->kind == EVENT_REQUEST_SAMPLE)
		return stack_of_request(event);
	if (event->kind == EVENT_ALLOC && event->alloc.type)
		leaf = allocated_type(&event->alloc);
	else if (event->kind == EVENT_EXCEPTION && event->exception.type)
		leaf = frame__intern(FRAME_TYPE, event->exception.type, "");
	else if (stack)
		return stack__ref(stack);

	kept.depth = 0;
	if (leaf)
		stack_builder__add(&kept, leaf, NULL);
	for (size_t i = 0; stack && i < MIN(stack->depth, STACK_DEPTH_LIMIT); i++)
		stack_builder__copy(&kept, stack, i);
	if (!stack) {
		missing = frame__intern(FRAME_UNKNOWN, "[unknown: no stack]", "");
		stack_builder__add(&kept, missing, NULL);
	}
	stack = stack_builder__intern(&kept);
	frame__unref(leaf);
	frame__unref(missing);
	return stack;
}

const struct stack *profile_measure__view(const struct event *event, bool plumbing, bool lines)
{
	const struct stack *whole = profile_measure__stack(event);
	const struct stack *view = plumbing ? stack__ref(whole) : stack__as_written(whole);
	const struct stack *spelled = lines ? stack__spell_lines(view) : stack__ref(view);

	stack__unref(whole);
	stack__unref(view);
	return spelled;
}
