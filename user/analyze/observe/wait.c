#include "user/analyze/observe/wait.h"

#include "base/text.h"

/* The outermost match decides: Task.Wait, for one, is built on Monitor.Wait. */
static const struct {
	const char *prefix;
	enum wait_kind kind;
} known_calls[] = {
	{ "System.Threading.Monitor.Enter", WAIT_LOCK },
	{ "System.Threading.Monitor.ReliableEnter", WAIT_LOCK },
	{ "System.Threading.Monitor.TryEnter", WAIT_LOCK },
	{ "System.Threading.Lock.", WAIT_LOCK },
	{ "System.Threading.ReaderWriterLock", WAIT_LOCK },
	{ "System.Threading.SemaphoreSlim.Wait", WAIT_SEMAPHORE },
	{ "System.Threading.Tasks.Task.InternalWait", WAIT_TASK },
	{ "System.Threading.Tasks.Task.SpinThenBlockingWait", WAIT_TASK },
	{ "System.Threading.Tasks.Task.Wait", WAIT_TASK },
	{ "System.Collections.Concurrent.BlockingCollection", WAIT_FOR_WORK },
	{ "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run", WAIT_FOR_WORK },
	{ "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Wait", WAIT_FOR_WORK },
	{ "Microsoft.AspNetCore.Builder.WebApplication.Run", WAIT_FOR_WORK },
	{ "Microsoft.AspNetCore.Hosting.WebHostExtensions.", WAIT_FOR_WORK },
	{ "System.GC.", WAIT_RUNTIME },
};

static enum wait_kind kind_of_call(const char *name, enum wait_kind otherwise)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_calls); i++)
		if (text__starts_with(name, known_calls[i].prefix))
			return known_calls[i].kind;
	return otherwise;
}

bool frame__is_entry_point(const struct frame *frame)
{
	const char *name = frame->name;

	/* With top-level statements, every lambda and local function is named after Main. */
	return !strchr(name, '{') && (strstr(name, ".Main(") || strstr(name, ".Main (") ||
				      strstr(name, "<Main>") || strstr(name, ".main@"));
}

/*
 * Before .NET 10 the lock statement has no managed frame: the method at @caller just blocks within
 * the runtime, and not in one of the other calls that do.
 */
static bool enters_monitor(const struct stack *stack, size_t caller)
{
	const struct frame *callee = stack->frames[caller - (caller > 0)];
	bool on_condition = false;

	/* A single-file app is its own runtime. */
	if (callee->kind != FRAME_NATIVE ||
	    text__starts_with(stack->frames[caller]->name, "System.Threading.") ||
	    (strstr(callee->module, ".so") && !text__equal(callee->module, "libcoreclr.so")))
		return false;
	for (size_t i = 0; i < caller; i++) {
		const char *name = stack->frames[i]->name;

		if (text__starts_with(name, "ObjectNative::") ||
		    text__starts_with(name, "ThreadNative") || text__equal(name, "Monitor_Wait"))
			return false;
		on_condition |= strstr(name, "pthread_cond_") != NULL;
	}
	return on_condition;
}

/* On .NET 10 that is a Monitor. From 11 on it is any Lock, which only then sleeps in managed code.
 */
static bool is_reported_lock(const char *name, bool sleeps_in_managed_code)
{
	return kind_of_call(name, WAIT_NONE) == WAIT_LOCK &&
	       text__starts_with(name, sleeps_in_managed_code ? "System.Threading.Lock."
							      : "System.Threading.Monitor.");
}

struct wait wait__of(const struct stack *stack)
{
	struct wait wait = { WAIT_NONE };
	bool sleeps_in_managed_code = false;

	for (size_t i = 0; stack && i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];

		if (frame->kind == FRAME_GC || frame->kind == FRAME_JIT)
			return (struct wait){ WAIT_RUNTIME };
		if (frame->kind == FRAME_KERNEL && text__equal(frame->name, PREEMPTED_FRAME))
			break;
		if (frame->kind != FRAME_MANAGED)
			continue;
		if (!wait.kind && enters_monitor(stack, i))
			wait = (struct wait){ WAIT_LOCK, "System.Threading.Monitor.Enter", true,
					      true };
		if (!frame__is_app(frame)) {
			wait.kind = kind_of_call(frame->name, wait.kind ?: WAIT_OTHER);
			wait.call = frame->name;
			wait.is_reported |= is_reported_lock(frame->name, sleeps_in_managed_code);
			sleeps_in_managed_code |=
				text__starts_with(frame->name, "System.Threading.WaitSubsystem.");
			continue;
		}
		/* An async Main waits for its own task for as long as the program runs. */
		if (wait.kind == WAIT_TASK && frame__is_entry_point(frame))
			wait.kind = WAIT_FOR_WORK;
		if (stack__line_calls(stack, TAKES_PERMIT))
			wait.kind = WAIT_SEMAPHORE;
		wait.kind = wait.kind ?: WAIT_OTHER;
		break;
	}
	return wait;
}

bool stack__line_calls(const struct stack *stack, const char *callee)
{
	const struct location *location = stack__app_location(stack);

	return location && strstr(location->calls, callee);
}

bool stack__is_collecting(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i]->kind == FRAME_GC)
			return true;
	return false;
}
