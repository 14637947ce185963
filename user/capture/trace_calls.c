/* Calls of one method, seen by hardware breakpoints. */
#include "user/capture/trace_calls.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "clr/runtime.h"
#include "user/capture/call_budget.h"
#include "user/capture/call_tasks.h"
#include "user/capture/programs.h"
#include "user/capture/tracer.h"

#define FIRST_VERSION_WITH_RUNTIME_ASYNC 11

static int open_calls(struct capture *capture)
{
	int program_fd = bpf_program__fd(programs__find(capture, "on_breakpoint")), err;

	capture->call_budget = xcalloc(1, sizeof(*capture->call_budget));
	err = call_budget__start(capture->call_budget, capture->options->max_cost, program_fd,
				 programs__control(capture));
	if (err) {
		log__error("Hardware breakpoints do not work here: %s. A hypervisor, seccomp or a "
			   "debugger can be the cause. 'clrbpf profile' needs none.",
			   strerror(-err));
		capture->has_failed = true;
	}
	return 0;
}

static void close_calls(struct capture *capture)
{
	if (capture->call_budget)
		call_budget__stop(capture->call_budget);
	free(capture->call_budget);
}

static void send_end(void *context, pid_t tid, const struct open_call *call, int64_t ended_ns,
		     bool threw)
{
	const struct call_watch *watch = context;
	struct event event = call_watch__event(watch, call->began_ns, 0);

	event.tid = tid;
	event.calls.duration_ns = MAX(ended_ns - call->began_ns, 0);
	event.calls.threw = threw;
	event.calls.guessed = false;
	target__send(watch->target, &event);
}

static const struct stack *without_leaf(const struct stack *stack)
{
	struct stack_builder kept;

	kept.depth = 0;
	for (size_t i = 1; i < stack->depth; i++)
		stack_builder__copy(&kept, stack, i);
	return stack_builder__intern(&kept);
}

/* Without the method itself, which a whole stack has on top. */
static const struct stack *find_callers(struct target *target, const struct wire_call *record)
{
	const struct stack *whole = target__event_of(target, EVENT_CALLS, &record->header).stack;
	const struct managed_code *code;
	const struct stack *callers;
	const struct frame *frame;

	if (whole && whole->depth > 1) {
		callers = without_leaf(whole);
	} else {
		code = managed_names__find(target__names(target), record->return_address - 1,
					   (int64_t)record->header.time);
		if (code && code->name)
			frame = frame__intern(code->kind == MANAGED_STUB ? FRAME_STUB
									 : FRAME_MANAGED,
					      code->name, code->module);
		else
			frame = frame__intern(FRAME_UNKNOWN,
					      code ? "[unknown managed]" : "[native]", "");
		callers = stack__intern(&frame, 1);
		frame__unref(frame);
	}
	stack__unref(whole);
	return callers;
}

/*
 * From .NET 11 a method that returns a task can have two forms under one name, of which one calls
 * the other. The runtime-async form is also entered again after each await that has to wait.
 */
static bool continues_a_call(const struct call_watch *watch, const struct method_body *body,
			     const struct wire_call *record)
{
	const struct managed_code *caller;

	if (watch->target->clr->layout.version < FIRST_VERSION_WITH_RUNTIME_ASYNC)
		return false;
	caller = managed_names__find(target__names(watch->target), record->return_address - 1,
				     (int64_t)record->header.time);
	if (!caller || !caller->name)
		return false;
	if (text__starts_with(caller->name, "IL_STUB_AsyncResume"))
		return true;
	if (!text__equal(caller->name, watch->method))
		return false;
	/* A precompiled stub that resumes a method passes for a funclet of it. */
	return caller->method_id != body->method_id ||
	       (!caller->method_id && caller->start != body->start);
}

static void on_entry(struct call_watch *watch, const struct wire_call *record)
{
	struct method_body *body = call_plan__body(&watch->plan, record->address);
	struct open_call call = { record->stack_pointer, (int64_t)record->header.time };
	struct event event = call_watch__event(watch, call.began_ns, 1);
	pid_t tid = (pid_t)record->header.tid;

	if (body && continues_a_call(watch, body, record)) {
		if (call_plan__called(&watch->plan, body, 0))
			call_watch__arm(watch);
		return;
	}
	if (watch->plan.is_async)
		call_tasks__called(watch, tid);
	call.is_timed = body && call.began_ns > watch->moved_at &&
			breakpoint_choice__times(&watch->armed, body, record->return_address);
	if (body && body->exits.loops_to_start) {
		if (open_calls__is_inside(&watch->open, tid, call.slot))
			return;
		watch->counts_loops |= !call.is_timed;
	}
	if (!watch->plan.is_async)
		open_calls__begin(&watch->open, tid, call);
	watch->last_caller = tid;
	if (body && call_plan__called(&watch->plan, body, record->return_address))
		call_watch__arm(watch);

	event.tid = tid;
	event.stack = find_callers(watch->target, record);
	target__send(watch->target, &event);
}

static void keep_to_budget(struct call_watch *watch)
{
	struct capture *capture = watch->target->capture;
	enum budget_state state = programs__control(capture)->budget_state;
	int64_t hit_ns = capture->call_budget->hit_ns;

	if (state == BUDGET_SPENT && !capture->has_failed) {
		log__error("Stopped: the method is called too often. Each call costs it %s, so the "
			   "limit of %g%% of a core allows about %s a second. The count is exact "
			   "up to "
			   "here. Raise the limit with --max-cost, or use 'clrbpf profile'.",
			   units__duration(hit_ns).text, capture->options->max_cost * 100,
			   units__count((int64_t)(capture->options->max_cost * NS_PER_SEC) / hit_ns)
				   .text);
		capture->has_failed = true;
	}
	if (state == BUDGET_AMPLE || !watch->is_timing || !watch->method)
		return;
	watch->is_timing = false;
	call_watch__arm(watch);
	target__lost(watch->target, DURATIONS_WHAT, UNKNOWN, 0,
		     "timing was turned off to keep the cost down; counts are still exact");
}

static void on_call_record(struct target *target, const struct wire_header *header)
{
	const struct wire_call *record = (const void *)header;
	struct call_watch *watch = target->calls;
	pid_t tid = (pid_t)header->tid;

	if (!watch)
		return;
	if (record->roles & ROLE_MACHINE) {
		call_tasks__hit(watch, (const void *)record);
		keep_to_budget(watch);
		return;
	}
	/* One instruction can be all three, in this order. */
	if (record->roles & ROLE_RETURNED)
		open_calls__return(&watch->open, tid, record->stack_pointer - sizeof(uint64_t),
				   (int64_t)header->time);
	if (record->roles & ROLE_ENTRY)
		on_entry(watch, record);
	if (record->roles & ROLE_EXIT)
		open_calls__return(&watch->open, tid, record->stack_pointer, (int64_t)header->time);
	keep_to_budget(watch);
}

static void say_if_blind(struct call_watch *watch)
{
	if (target__has_stream(watch->target, STREAM_JIT) || watch->target->awaits_switches ||
	    watch->said_blind)
		return;
	watch->said_blind = true;
	target__lost(watch->target, CALLS_WHAT, UNKNOWN, 0,
		     "JIT events are off, so calls are missed if the method is compiled again");
}

static void start_watch(struct target *target)
{
	struct call_watch *watch = xcalloc(1, sizeof(*watch));

	*watch = (struct call_watch){ target, .open = { send_end, watch }, .is_timing = true };
	target->calls = watch;
	say_if_blind(watch);
	call_watch__search(watch);
	if (watch->method) {
		/* An event without calls marks when counting began, after the search. */
		struct event event = call_watch__event(watch, clock__monotonic(), 0);

		target__send(target, &event);
	}
}

static void calls_turned(struct target *target, bool on)
{
	struct call_watch *watch = target->calls;
	struct event event;

	if (on && !watch && target__names(target) && !target->capture->has_failed)
		start_watch(target);
	else if (on && !target__names(target))
		target__lost(target, CALLS_WHAT, UNKNOWN, 0, target->process->reason);
	if (on || !watch || !watch->method)
		return;
	open_calls__finish(&watch->open);
	call_watch__disarm(watch);
	call_tasks__review(watch, true);
	/* So that a method that was never called is known to have been watched. */
	event = call_watch__event(watch, clock__monotonic(), 0);
	target__send(target, &event);
}

static void report_gaps(struct call_watch *watch, const struct wire_totals *change)
{
	struct target *target = watch->target;

	if (change->losses[STREAM_JIT].dropped)
		target__lost(target, CALLS_WHAT, UNKNOWN, 0,
			     "JIT events were dropped, so the method may have moved unseen");
	if (watch->uncounted_since)
		target__lost(target, CALLS_WHAT, UNKNOWN, watch->uncounted_since,
			     "the method has more compiled bodies than a thread has breakpoints");
	watch->uncounted_since = watch->armed.uncounted ? clock__monotonic() : 0;
	if (watch->counts_loops)
		target__lost(target, CALLS_WHAT, UNKNOWN, target->counted_at,
			     "the method starts with a loop, whose turns were counted as calls");
	watch->counts_loops = false;
}

static void refresh_watch(struct call_watch *watch)
{
	say_if_blind(watch);
	if (watch->method) {
		call_plan__age(&watch->plan);
		call_watch__arm(watch);
	} else if (watch->images_searched != managed_names__image_count(watch->target->names)) {
		call_watch__search(watch);
	}
}

static void review_watch(struct target *target, const struct wire_totals *change,
			 struct counters_event *counters UNUSED)
{
	struct call_watch *watch = target->calls;

	if (!watch)
		return;
	keep_to_budget(watch);
	if (target__has_stream(target, STREAM_CALLS) && !target->capture->has_failed)
		refresh_watch(watch);
	report_gaps(watch, change);
	call_tasks__review(watch, false);
	if (change->calls_unsent && watch->plan.is_async) {
		target__lost(target, CALLS_WHAT, UNKNOWN, target->counted_at,
			     "hits were dropped, of which some may have been calls");
	} else if (change->calls_unsent) {
		struct event event =
			call_watch__event(watch, target->counted_at, (int64_t)change->calls_unsent);

		target__send(target, &event);
	}
}

static void forget_watch(struct target *target)
{
	struct call_watch *watch = target->calls;

	if (!watch)
		return;
	open_calls__finish(&watch->open);
	call_watch__disarm(watch);
	pending_calls__free(&watch->pending);
	vec__free(&watch->starting);
	free(watch->method);
	free(watch);
}

void calls__loaded(struct target *target, const struct method_load *load)
{
	if (target->calls && !target->capture->has_failed)
		call_watch__loaded(target->calls, load);
}

void calls__unloaded(struct target *target, uint64_t start)
{
	if (target->calls)
		call_watch__unloaded(target->calls, start);
}

void calls__thrown(struct target *target, const struct wire_header *record)
{
	if (target->calls)
		open_calls__throw(&target->calls->open, (pid_t)record->tid, (int64_t)record->time);
}

const struct tracer calls_tracer = {
	.subject = SUBJECT_CALLS,
	.what = CALLS_WHAT,
	.programs = (const char *const[]){ "on_breakpoint", NULL },
	.open = open_calls,
	.close = close_calls,
	.turned = calls_turned,
	.record = on_call_record,
	.count = review_watch,
	.forget = forget_watch,
};
