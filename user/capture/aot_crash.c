#include "user/capture/aot_crash.h"

#include "base/text.h"
#include "clr/aot/crash_report.h"
#include "user/capture/throw_counts.h"
#include "user/stack/unwinder.h"

#define UNKNOWN_EXCEPTION "exception of an unknown type"

struct aot_crash {
	struct aot_crash_report report;
	const struct stack *stack;
	bool has_aborted;
	struct wire_fault fault;
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text__starts_with(name, *prefixes))
			return true;
	return false;
}

/*
 * A reference to @stack without the runtime's way to abort. That way also tells the reason where
 * no report does.
 */
static const struct stack *find_cause(const struct stack *stack, struct aot_crash_report *report)
{
	static const char *const way[] = { "Interop.Sys.Abort", "System.Runtime.EH.",
					   "System.RuntimeExceptionHelpers.",
					   "System.Environment.FailFast", NULL };
	struct stack_builder rest;
	size_t cause = 0;

	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		if (frame->kind == FRAME_MANAGED && !starts_with_any(frame->name, way))
			break;
		if (frame->kind != FRAME_MANAGED)
			continue;
		cause = i + 1;
		report->failed_fast |= text__starts_with(frame->name, "System.Environment.");
		if (!report->unhandled && strstr(frame->name, ".UnhandledExceptionFailFast"))
			report->unhandled = xstrdup(UNKNOWN_EXCEPTION);
	}
	while (cause && cause + 1 < stack->depth && stack->frames[cause]->kind == FRAME_NATIVE)
		cause++;
	for (rest.depth = 0; cause < stack->depth; cause++)
		stack_builder__copy(&rest, stack, cause);
	return stack_builder__intern(&rest);
}

/* An await throws an exception again. Its own trace begins with the first throw, up to the catch.
 */
static void find_first_throw(struct target *target, struct aot_crash *crash)
{
	struct stack_builder first;
	const struct frame *cut;

	first.depth = 0;
	vec_for_each(call, &crash->report.calls) {
		const struct frame *frame = unwinder__caller(target__unwinder(target), *call);

		if (frame__rethrows(frame))
			break;
		stack_builder__add(&first, frame, NULL);
	}
	if (!first.depth)
		return;
	cut = frame__intern(FRAME_CUT, "[truncated]", "");
	stack_builder__add(&first, cut, NULL);
	stack__unref(crash->stack);
	crash->stack = stack_builder__intern(&first);
	frame__unref(cut);
}

static void on_end(struct target *target, struct aot_crash *crash, const struct wire_abort *record)
{
	struct stack_snapshot snapshot;
	const struct stack *whole;

	if (record->header.type == RECORD_FAULT)
		crash->fault = record->last_fault;
	else
		crash->has_aborted = true;
	if (!record__snapshot(&record->header, &snapshot))
		return;
	whole = unwinder__walk(target__unwinder(target), &snapshot);
	crash->stack = crash->has_aborted ? find_cause(whole, &crash->report) : stack__ref(whole);
	stack__unref(whole);
	if (crash->stack->depth && frame__rethrows(crash->stack->frames[0]))
		find_first_throw(target, crash);
}

void aot_crash__note(struct target *target, const struct wire_header *record)
{
	struct aot_crash *crash = target->aot_crash ?: xcalloc(1, sizeof(*crash));
	const struct wire_crash_report *report = (const void *)record;

	target->aot_crash = crash;
	/* What follows the first is the runtime's own doing. */
	if (crash->has_aborted || crash->fault.time) {
		crash->has_aborted |= record->type == RECORD_ABORT;
	} else if (record->type == RECORD_CRASH_REPORT) {
		aot_crash_report__free(&crash->report);
		aot_crash_report__parse(&crash->report, report->text, sizeof(report->text));
	} else {
		on_end(target, crash, (const void *)record);
	}
}

void aot_crash__explain(const struct target *target, struct event *exit)
{
	const struct aot_crash *crash = target->aot_crash;

	if (!crash)
		return;
	exit->stack = stack__ref(crash->stack);
	exit->exit.aborted = crash->has_aborted;
	exit->exit.unhandled = crash->report.unhandled;
	exit->exit.fail_fast_message = crash->report.message;
	if (crash->report.failed_fast || crash->report.unhandled || crash->fault.time)
		exit->exit.failed_fast = crash->report.failed_fast;
	exit_event__set_fault(&exit->exit, &crash->fault);
}

void aot_crash__forget(struct target *target)
{
	struct aot_crash *crash = target->aot_crash;

	if (!crash)
		return;
	aot_crash_report__free(&crash->report);
	stack__unref(crash->stack);
	free(crash);
}
