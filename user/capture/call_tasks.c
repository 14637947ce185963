#include "user/capture/call_tasks.h"

#include "base/clock.h"
#include "base/text.h"
#include "clr/runtime.h"

#define STARTING_LIMIT 1024
/* By then the thread that made a call has returned from it, and shown where its box is. */
#define SETTLE_AFTER_NS (NS_PER_SEC / 2)

static void send_end(void *context, const struct task_end *end)
{
	struct call_watch *watch = context;
	struct event event = call_watch__event(watch, end->began_ns, 0);

	event.tid = end->tid;
	event.calls.duration_ns = MAX(end->ended_ns - end->began_ns, 0);
	event.calls.threw = end->threw;
	event.calls.guessed = end->guessed;
	target__send(watch->target, &event);
}

void call_tasks__start(struct call_watch *watch)
{
	struct clr_runtime *runtime = watch->target->clr;

	watch->plan.is_async = true;
	watch->pending = (struct pending_calls){ send_end, watch };
	if (clr_runtime__open(runtime, CLR_HEAP) == 0) {
		watch->gc = &runtime->gc;
	} else {
		watch->is_timing = false;
		target__lost(
			watch->target, DURATIONS_WHAT, UNKNOWN, 0,
			"it is async, and this runtime's heap cannot be read to follow its tasks");
	}
}

/* Returns whether the thread had been marked. */
static bool mark_starting(struct call_watch *watch, pid_t tid, bool is_starting)
{
	vec_for_each(known, &watch->starting) {
		if (*known != tid)
			continue;
		if (!is_starting)
			*known = watch->starting.items[--watch->starting.count];
		return true;
	}
	if (is_starting && watch->starting.count < STARTING_LIMIT)
		vec__push(&watch->starting, tid);
	return false;
}

void call_tasks__called(struct call_watch *watch, pid_t tid)
{
	mark_starting(watch, tid, true);
	watch->was_called = true;
}

static bool starts_machine(const struct call_watch *watch, const struct frame *frame)
{
	return text__equal(frame->name, watch->method) ||
	       (text__starts_with(frame->name, "System.Runtime.CompilerServices.") &&
		strstr(frame->name, ".Start"));
}

/* The builder and the method itself lie between a state machine and its caller, unless inlined. */
static const struct stack *find_starter(const struct call_watch *watch,
					const struct wire_header *header)
{
	const struct stack *whole = target__event_of(watch->target, EVENT_CALLS, header).stack;
	bool wants_whole = watch->target->wire->stacks & 1u << STREAM_CALLS;
	const struct stack *callers;
	struct stack_builder kept;

	kept.depth = 0;
	for (size_t i = 1; whole && i < whole->depth && (wants_whole || !kept.depth); i++)
		if (kept.depth || !starts_machine(watch, whole->frames[i]))
			stack_builder__copy(&kept, whole, i);
	callers = kept.depth ? stack_builder__intern(&kept) : NULL;
	stack__unref(whole);
	return callers;
}

static struct machine_sight sight_of(const struct wire_async_call *record)
{
	struct machine_sight sight = { (int64_t)record->call.header.time,
				       (pid_t)record->call.header.tid, record->machine,
				       record->gc_epoch };

	memcpy(sight.words, record->words, sizeof(sight.words));
	return sight;
}

/* Of the fields of a machine that is an object and has yet to run; 0 for any other. */
static size_t new_object_size(const struct call_watch *watch, const struct method_body *body,
			      const struct wire_async_call *record)
{
	struct clr_runtime *runtime = watch->target->clr;
	struct cursor words = cursor__over(record->words, sizeof(record->words));
	struct cursor state = cursor__slice(&words, body->completion.offset, sizeof(int32_t));
	const struct clr_type *type;

	if ((int32_t)cursor__u32(&state) != STATE_NOT_WAITING)
		return 0;
	type = clr_types__get(&runtime->types, record->words[0]);
	return type && type->base_size > OBJECT_HEADER_SIZE ? type->base_size - OBJECT_HEADER_SIZE
							    : 0;
}

/*
 * In optimized code a state machine is on the stack until its first await that has to wait. So such
 * an entry is a call, which has been counted already if the method itself has a breakpoint.
 */
static void on_entry(struct call_watch *watch, const struct wire_async_call *record)
{
	const struct wire_call *hit = &record->call;
	struct method_body *body = call_plan__body(&watch->plan, hit->address);
	struct event event = call_watch__event(watch, (int64_t)hit->header.time, 1);
	bool is_local = record->machine - hit->stack_pointer < LOCALS_SIZE_LIMIT;
	bool was_counted = mark_starting(watch, (pid_t)hit->header.tid, false);
	struct machine_sight sight = sight_of(record);
	size_t object_size;

	if (!body)
		return;
	watch->plan.machine_counts |= is_local;
	watch->was_called |= is_local;
	if (body->completion.address &&
	    breakpoint_choice__roles(&watch->armed, body->completion.address)) {
		object_size = is_local ? 0 : new_object_size(watch, body, record);
		if (is_local || object_size)
			pending_calls__begin(&watch->pending, &sight, object_size);
		watch->has_timed_calls |= is_local || object_size;
	}
	if (call_plan__called(&watch->plan, body, is_local ? hit->return_address : 0))
		call_watch__arm(watch);
	if (was_counted || !is_local)
		return;
	event.tid = hit->header.tid;
	event.stack = find_starter(watch, &hit->header);
	target__send(watch->target, &event);
}

void call_tasks__hit(struct call_watch *watch, const struct wire_async_call *record)
{
	struct machine_sight sight;

	if (record->call.roles & ROLE_ENTRY) {
		on_entry(watch, record);
		return;
	}
	sight = sight_of(record);
	if (record->call.roles & (ROLE_COMPLETES | ROLE_FAILS))
		pending_calls__end(&watch->pending, &sight, record->call.roles & ROLE_FAILS);
	else
		pending_calls__suspend(&watch->pending, &sight);
}

static void say_if_untimed(const struct call_watch *watch)
{
	const char *reason = "it is an iterator, or an async method whose code has no one place "
			     "where its task is completed";

	if (strchr(watch->target->capture->options->method, '('))
		reason = "it is async or an iterator, and is timed only if its parameters are not "
			 "named, since overloads' state machines have one name";
	if (watch->is_timing && watch->was_called && !watch->has_timed_calls)
		target__lost(watch->target, DURATIONS_WHAT, UNKNOWN, 0, reason);
}

void call_tasks__review(struct call_watch *watch, bool is_last)
{
	struct pending_calls *pending = &watch->pending;

	pending_calls__settle(pending, is_last ? INT64_MAX : clock__monotonic() - SETTLE_AFTER_NS);
	if (pending->given_up)
		target__lost(watch->target, DURATIONS_WHAT, pending->given_up, 0,
			     "they could not be told from other pending calls, as after a GC has "
			     "moved their tasks; that hits long calls most, so times can read low");
	pending->given_up = 0;
	if (!is_last)
		return;
	if (pending->calls.count)
		target__lost(watch->target, DURATIONS_WHAT, (int64_t)pending->calls.count, 0,
			     "their tasks had not been seen to complete by the end of the run");
	say_if_untimed(watch);
}
