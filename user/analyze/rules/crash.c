/* The process ended, and not because it was done or was asked to. */
#include <inttypes.h>
#include <jansson.h>
#include <signal.h>

#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/analyze/rules/rule.h"

#define RECURSION_CALLS 4

/* "TYPE: MESSAGE" of the last exception before the end, or NULL. Free it. */
static char *last_exception(const struct exit_event *exit)
{
	json_t *all = exit->last_exceptions ? json_loads(exit->last_exceptions, 0, NULL) : NULL;
	json_t *last = json_array_get(all, json_array_size(all) - 1);
	const char *type = json_string_value(json_object_get(last, "type"));
	const char *message = json_string_value(json_object_get(last, "message"));
	char *text = type && message ? xasprintf("%s: %s", type, message) : xstrdup(type);

	json_decref(all);
	return text;
}

/* The code of a process that is gone may have no name, and its caller is not to blame for it. */
static void say_where(struct finding *finding, const char *lead, const struct stack *stack)
{
	const struct frame *method = stack__app_frame(stack);

	for (size_t i = 0; stack && method && i < stack->depth; i++) {
		if (stack->frames[i] == method)
			break;
		if (stack->frames[i]->kind == FRAME_UNKNOWN) {
			finding__say(finding, "%s an unknown method under %s", lead, method->name);
			return;
		}
	}
	finding__say_where(finding, lead, stack);
}

/* The innermost method that fills a good part of the stack, the app's before any other. */
static size_t find_recursion(const struct stack *stack)
{
	size_t found = SIZE_MAX;

	for (size_t at = 0; stack && at < stack->depth; at++) {
		const struct frame *frame = stack->frames[at];
		size_t calls = 0;

		for (size_t i = at; frame->kind == FRAME_MANAGED && i < stack->depth; i++)
			calls += stack->frames[i] == frame;
		if (calls >= RECURSION_CALLS && frame__is_app(frame))
			return at;
		if (calls >= RECURSION_CALLS)
			found = MIN(found, at);
	}
	return found;
}

/* What ran out of stack is most often an innocent leaf, so the blame starts below it. */
static void describe_overflow(const struct stack *stack, struct finding *finding)
{
	size_t at = find_recursion(stack);
	struct stack_builder rest;

	finding__say(finding, "died of a stack overflow");
	if (at == SIZE_MAX && !stack__is_whole(stack)) {
		finding__say(finding, "; where is not known");
		finding->advice = "Too little of its stack was seen. Its stderr has all of it.";
		return;
	}
	if (at == SIZE_MAX) {
		say_where(finding, ", in", stack);
		finding->advice = "No recursion was seen. Look for a large stackalloc or a small "
				  "thread; its stderr has the whole stack.";
		return;
	}
	for (rest.depth = 0; at < stack->depth; at++)
		stack_builder__copy(&rest, stack, at);
	stack = stack_builder__intern(&rest);
	finding__blame(finding, stack);
	finding__say(finding, ", recursing in %s", stack->frames[0]->name);
	stack__unref(stack);
	finding->advice =
		"Look for a cycle in the data that it follows, or for a missing end to the "
		"recursion. A stack overflow cannot be caught.";
}

static void describe_fault(const struct event *event, struct finding *finding)
{
	bool is_native = event->stack && event->stack->depth &&
			 event->stack->frames[0]->kind == FRAME_NATIVE;

	if (event->exit.aborted > 0)
		finding__say(finding, "aborted after %s",
			     event->exit.fault_address >= 0 ? "an AccessViolationException"
							    : "a fault");
	else
		finding__say(finding, "killed by %s", signal__name(event->exit.signal));
	if (event->exit.fault_address >= 0)
		finding__say(finding, " at address %#" PRIx64, event->exit.fault_address);
	if (is_native) {
		const struct frame *leaf = event->stack->frames[0];

		finding__say(finding, ", in native code: %s", leaf->name);
		if (*leaf->module && !text__starts_with(leaf->name, leaf->module))
			finding__say(finding, " of %s", leaf->module);
	}
	say_where(finding, is_native ? ", called by" : ", in", event->stack);
	finding->advice =
		"Check the pointers, sizes and lifetimes that this code uses or passes on. "
		"If they are right, memory was damaged earlier: DOTNET_DbgEnableMiniDump=1 "
		"gives a dump next time.";
}

static void describe_fail_fast(const struct event *event, struct finding *finding)
{
	finding__say(finding, "aborted by Environment.FailFast");
	say_where(finding, ", called by", event->exit.aborted > 0 ? event->stack : NULL);
	if (event->exit.fail_fast_message)
		finding__say(finding, ": %s", event->exit.fail_fast_message);
	finding->advice =
		"It ended itself on purpose, as a failed assertion does too. Fix what that "
		"check found.";
}

static void describe_signal(const struct event *event, struct finding *finding)
{
	const struct exit_event *exit = &event->exit;

	if (exit->sender < 0 && (exit->signal == SIGABRT || exit->aborted > 0)) {
		finding__say(finding, "aborted, with %s", signal__name(exit->signal));
		say_where(finding, ", in", exit->aborted > 0 ? event->stack : NULL);
		finding->advice = "Why is not known, and its stderr should say: native code "
				  "that called abort, or a failure from before tracing began or "
				  "amid a sampled storm of throws. "
				  "'clrbpf triage -- COMMAND' sees all of a start.";
		return;
	}
	finding__say(finding, "killed by %s", signal__name(exit->signal));
	if (exit->sender < 0) {
		finding->advice =
			"No other process was seen to send it. Suspect native or unsafe code, and "
			"set DOTNET_DbgEnableMiniDump=1 to get a dump next time.";
		return;
	}
	finding__say(finding, " from %s (pid %" PRId64 ")", exit->sender_name ?: "another process",
		     exit->sender);
	finding->advice = "Find out why that process sent it. A supervisor does so after a failed "
			  "health check, or when stopping takes too long.";
}

/* The pool throws what escaped an async void method again, with none of the app on its stack. */
static bool is_only_a_rethrow(const struct stack *stack)
{
	const struct frame *method = stack__app_frame(stack);

	return method && !frame__is_app(method) && strstr(method->name, "ExceptionDispatchInfo.");
}

static void describe(const struct event *event, const char *last, struct finding *finding)
{
	switch (ending__of(&event->exit)) {
	case ENDING_OOM_KILL:
		finding__say(finding, "killed by the kernel for want of memory");
		finding->advice = "Raise its memory limit, or find what grows.";
		break;
	case ENDING_UNHANDLED:
		finding__say(finding, "died of an unhandled %s", event->exit.unhandled);
		if (is_only_a_rethrow(event->stack))
			finding__say(finding, "; where it was first thrown is not known");
		else
			say_where(finding, "; thrown in", event->stack);
		finding->advice =
			"Fix the cause, or catch it. An exception that escapes a thread, a timer "
			"or an async void method ends the process.";
		break;
	case ENDING_SIGNAL:
		if (event->exit.stack_overflow > 0)
			describe_overflow(event->stack, finding);
		else if (event->exit.failed_fast > 0)
			describe_fail_fast(event, finding);
		else if (event->exit.faulted > 0)
			describe_fault(event, finding);
		else
			describe_signal(event, finding);
		break;
	default:
		finding__say(finding, "exited with status %" PRId64, event->exit.code);
		finding->advice = "It chose to exit: its log should say why.";
		if (!last) {
			finding->severity = SEVERITY_WARNING;
			break;
		}
		finding__say(finding, " after catching %s", last);
		say_where(finding, "; thrown in", event->stack);
		finding->advice =
			"It chose to exit, most likely because of that exception. Fix its cause.";
	}
}

static void judge(const struct observation *seen, const struct thresholds *limit UNUSED,
		  struct finding *finding)
{
	const struct exit_event *exit = seen->exit ? &seen->exit->exit : NULL;
	char *last;

	if (!exit || !ending__is_crash(ending__of(exit)))
		return;
	/* Where the cause is known, what it caught earlier would only mislead. */
	last = exit->faulted > 0 || exit->failed_fast > 0 ? NULL : last_exception(exit);
	finding->time = seen->exit->time;
	finding->severity = SEVERITY_CRITICAL;
	describe(seen->exit, last, finding);

	finding__number(finding, "code", MEASURE_ID, exit->code);
	finding__text(finding, "signal", exit->signal > 0 ? signal__name(exit->signal) : NULL);
	finding__number(finding, "sender", MEASURE_ID, exit->sender);
	finding__text(finding, "sender_name", exit->sender_name);
	finding__number(finding, "lifetime", MEASURE_NS, exit->lifetime_ns);
	finding__text(finding, exit->unhandled ? "unhandled" : "last_exception",
		      exit->unhandled ?: last);
	finding__text(finding, "message", exit->fail_fast_message);
	free(last);
}

const struct rule crash_rule = { 0, judge };
