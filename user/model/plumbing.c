#include "user/model/plumbing.h"

#include "base/text.h"

#define COMPILER_SERVICES "System.Runtime.CompilerServices."
#define THREADING "System.Threading."

/* In rising order of what a frame says about those above it. */
enum role {
	ROLE_NONE,
	ROLE_GLUE,
	ROLE_COMPLETES, /* runs a task's continuations, or only queues them */
	ROLE_RESUMES,	/* runs nothing but a continuation */
};

struct part {
	const char *type;   /* how the name goes on after the namespace */
	const char *member; /* somewhere after that; "" for any */
	enum role role;
};

/* In each table the first match decides. An awaiter's GetResult stays: it blocks, or throws. */
static const struct part compiler_services[] = {
	{ "AsyncTaskMethodBuilder", ">.MoveNext(", ROLE_RESUMES },
	{ "AsyncTaskMethodBuilder", ">.Execut", ROLE_RESUMES },
	{ "PoolingAsyncValueTaskMethodBuilder", ">.MoveNext(", ROLE_RESUMES },
	{ "PoolingAsyncValueTaskMethodBuilder", "Execut", ROLE_RESUMES },
	{ "AsyncHelpers.", ".DispatchContinuations(", ROLE_RESUMES },
	{ "AsyncTaskMethodBuilder", "", ROLE_GLUE },
	{ "AsyncValueTaskMethodBuilder", "", ROLE_GLUE },
	{ "AsyncVoidMethodBuilder", "", ROLE_GLUE },
	{ "AsyncIteratorMethodBuilder", "", ROLE_GLUE },
	{ "PoolingAsyncValueTaskMethodBuilder", "", ROLE_GLUE },
	{ "AsyncMethodBuilderCore", "", ROLE_GLUE },
	{ "AsyncHelpers.", "", ROLE_GLUE },
	{ "RuntimeAsync", "", ROLE_GLUE },
	{ "YieldAwaitable", "", ROLE_GLUE },
	{ "", "OnCompleted", ROLE_GLUE },
	{},
};

static const struct part threading[] = {
	{ "Tasks.Continuation", ".InnerInvoke(", ROLE_RESUMES },
	{ "Tasks.Task.RunContinuations(", "", ROLE_COMPLETES },
	{ "Tasks.Task.FinishContinuations(", "", ROLE_COMPLETES },
	{ "Tasks.AwaitTaskContinuation", "", ROLE_COMPLETES },
	{ "Tasks.SynchronizationContextAwaitTaskContinuation", "", ROLE_COMPLETES },
	{ "Tasks.TaskSchedulerAwaitTaskContinuation", "", ROLE_COMPLETES },
	{ "Tasks.ContinueWithTaskContinuation", "", ROLE_COMPLETES },
	{ "Tasks.Sources.ManualResetValueTaskSourceCore", ".SignalCompletion(", ROLE_COMPLETES },
	{ "Tasks.Sources.ManualResetValueTaskSourceCore", ".Invoke", ROLE_COMPLETES },
	{ "Tasks.Sources.ManualResetValueTaskSourceCore", ".Set", ROLE_COMPLETES },
	{ "Tasks.TaskContinuation.", "", ROLE_GLUE },
	{ "Tasks.TaskScheduler.TryRunInline(", "", ROLE_GLUE },
	{ "Tasks.ThreadPoolTaskScheduler.TryExecuteTaskInline(", "", ROLE_GLUE },
	{ "Tasks.Task.Finish", "", ROLE_GLUE },
	{ "Tasks.Task.Execute", "", ROLE_GLUE },
	{ "Tasks.Task..cctor{lambda", "", ROLE_GLUE },
	{ "Tasks.Task.RunOrQueueCompletionAction(", "", ROLE_GLUE },
	{ "Tasks.Task.TrySet", "", ROLE_GLUE },
	{ "Tasks.Task<", ">.TrySet", ROLE_GLUE },
	{ "Tasks.Task", ".InnerInvoke(", ROLE_GLUE },
	{ "Tasks.Task", "ContinuationForAwait(", ROLE_GLUE },
	{ "Tasks.UnwrapPromise<", "", ROLE_GLUE },
	{ "ExecutionContext.Run", "", ROLE_GLUE },
	{},
};

static enum role role_in(const struct part *part, const char *name)
{
	for (; part->type; part++)
		if (text__starts_with(name, part->type) && strstr(name, part->member))
			return part->role;
	return ROLE_NONE;
}

static enum role role_of(const struct frame *frame)
{
	const char *name = frame->name;

	if (frame->kind != FRAME_MANAGED)
		return ROLE_NONE;
	if (text__starts_with(name, COMPILER_SERVICES))
		return role_in(compiler_services, name + strlen(COMPILER_SERVICES));
	if (text__starts_with(name, THREADING))
		return role_in(threading, name + strlen(THREADING));
	/* From .NET 11 on, the runtime itself can suspend and resume a method. */
	return text__starts_with(name, "IL_STUB_AsyncResume") ? ROLE_RESUMES : ROLE_NONE;
}

/* Of an async method or an iterator. */
static bool is_body(const struct frame *frame)
{
	return frame->kind == FRAME_MANAGED && strstr(frame->name, "(...)") &&
	       !text__starts_with(frame->name, "IL_STUB_");
}

/* An app's own scheduler or context, which is handed a continuation to run later. */
static bool only_queues(const struct frame *frame)
{
	return strstr(frame->name, ".Post(") || strstr(frame->name, ".QueueTask(");
}

size_t stack__own_depth(const struct stack *stack)
{
	const struct frame *called = NULL; /* by the plumbing that the loop has reached */
	bool runs_app_code = false;

	for (size_t i = 0; stack && i < stack->depth; i++) {
		const struct frame *frame = stack->frames[i];
		enum role role = role_of(frame);

		/* The JIT may have inlined the frame that resumes, and a delegate has none. */
		if (role == ROLE_RESUMES ||
		    (role == ROLE_COMPLETES && called && (runs_app_code || is_body(called))))
			return i + 1;
		if (!role && frame->kind == FRAME_MANAGED) {
			called = frame;
			runs_app_code =
				(runs_app_code || frame__is_app(frame)) && !only_queues(frame);
		}
	}
	return stack ? stack->depth : 0;
}

static const char *skip_type_arguments(const char *name)
{
	for (size_t open = 0; *name && (open || *name == '<'); name++)
		open += (*name == '<') - (*name == '>');
	return name;
}

/* Whether @caller is what the compiler left in place of the method that became @body. */
static bool starts(const struct frame *caller, const struct frame *body)
{
	const char *a = caller->name, *b = body->name;

	if (caller->kind != FRAME_MANAGED || !is_body(body) || is_body(caller))
		return false;
	for (;; a++, b++) {
		a = skip_type_arguments(a);
		b = skip_type_arguments(b);
		if (*b == '(')
			return *a == '(' || text__starts_with(a, "{state}.");
		if (!*a || *a != *b)
			return false;
	}
}

const struct stack *stack__as_written(const struct stack *stack)
{
	const struct frame *plumbing = NULL, *resumed = NULL;
	size_t own_depth = stack__own_depth(stack);
	struct stack_builder kept;
	const struct frame *called = NULL;
	bool is_leaf = true;

	if (!stack || stack->depth >= ARRAY_SIZE(kept.frames))
		return stack__ref(stack);
	kept.depth = 0;
	for (size_t i = 0; i < own_depth; i++) {
		const struct frame *frame = stack->frames[i];

		if (!role_of(frame)) {
			if (!called || !starts(frame, called))
				stack_builder__copy(&kept, stack, i);
			called = frame;
		} else if (is_leaf) {
			plumbing = frame__intern(FRAME_STUB, PLUMBING_FRAME, "");
			stack_builder__add(&kept, plumbing, NULL);
		}
		is_leaf &= frame->kind != FRAME_MANAGED;
	}
	if (own_depth < stack->depth) {
		resumed = frame__intern(FRAME_STUB, RESUMED_FRAME, "");
		stack_builder__add(&kept, resumed, NULL);
	}
	stack = stack_builder__intern(&kept);
	frame__unref(plumbing);
	frame__unref(resumed);
	return stack;
}
