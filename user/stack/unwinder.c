/* Turns the sites of a walk into the frames that people read. */
#include "user/stack/unwinder.h"

#include "base/text.h"
#include "user/stack/library.h"
#include "user/stack/walk.h"

#define KERNEL_DEPTH_LIMIT 128
#define TRACING_DEPTH_LIMIT 10

struct unwinder {
	struct symbols *symbols;
	struct sites *sites;
	struct unwind_options options;
	const struct frame *cut, *gc, *jit, *preempted, *signal;
	const struct frame *freeable; /* of the latest stack; only to be compared */
};

struct frame_list {
	struct stack_builder kept;
	bool overflowed;
};

struct unwinder *unwinder__new(struct symbols *symbols, pid_t pid, const struct memory *memory,
			       struct managed_names *names, struct unwind_options options)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->symbols = symbols;
	unwinder->sites = sites__new(symbols, pid, memory, names, options);
	unwinder->options = options;
	unwinder->cut = frame__intern(FRAME_CUT, "[truncated]", "");
	unwinder->gc = frame__intern(FRAME_GC, "[GC]", "");
	unwinder->jit = frame__intern(FRAME_JIT, "[JIT]", "");
	unwinder->preempted = frame__intern(FRAME_KERNEL, PREEMPTED_FRAME, "kernel");
	unwinder->signal = frame__intern(FRAME_NATIVE, "[signal]", "");
	return unwinder;
}

void unwinder__free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	frame__unref(unwinder->cut);
	frame__unref(unwinder->gc);
	frame__unref(unwinder->jit);
	frame__unref(unwinder->preempted);
	frame__unref(unwinder->signal);
	sites__free(unwinder->sites);
	free(unwinder);
}

void unwinder__note_files(struct unwinder *unwinder)
{
	sites__note_files(unwinder->sites);
}

/* Keeps the last place free for the mark of a cut stack. */
static void append_at(struct frame_list *list, const struct frame *frame,
		      const struct location *location)
{
	if (list->kept.depth < STACK_DEPTH_LIMIT - 1)
		stack_builder__add(&list->kept, frame, location);
	else
		list->overflowed = true;
}

static void append(struct frame_list *list, const struct frame *frame)
{
	append_at(list, frame, NULL);
}

static const struct frame *kernel_frame(struct symbols *symbols,
					const struct stack_snapshot *snapshot, size_t at)
{
	return symbols__kernel_frame(symbols, snapshot->kernel[at] - (at > 0));
}

/* A stack that was taken in a tracepoint starts with the frames that took it. */
static size_t count_tracing_frames(struct symbols *symbols, const struct stack_snapshot *snapshot)
{
	size_t count = 0;

	for (size_t i = 0; i < MIN(snapshot->kernel_depth, TRACING_DEPTH_LIMIT); i++) {
		const char *name = kernel_frame(symbols, snapshot, i)->name;

		if (strstr(name, "bpf_") || strstr(name, "_sched_switch"))
			count = i + 1;
	}
	return count;
}

/* Takes a reference to each frame that it adds. */
static void append_kernel(struct frame_list *list, const struct unwinder *unwinder,
			  const struct stack_snapshot *snapshot)
{
	size_t at =
		snapshot->from_scheduler ? count_tracing_frames(unwinder->symbols, snapshot) : 0;

	if (snapshot->is_preempted)
		append(list, frame__ref(unwinder->preempted));
	for (; at < MIN(snapshot->kernel_depth, KERNEL_DEPTH_LIMIT); at++)
		append(list, frame__ref(kernel_frame(unwinder->symbols, snapshot, at)));
}

/* From .NET 9 on, managed code in the runtime looks for the handler of an exception. */
static bool is_exception_dispatch(const struct frame *frame)
{
	return text__starts_with(frame->name, "System.Runtime.EH.");
}

/* The method that made the runtime fire a probe; the leaf on a thread that runs none. */
static size_t find_cause(const struct walk *walk)
{
	for (size_t i = 0; i < walk->depth; i++) {
		const struct site *site = walk->sites[i];

		if (!site->is_library && site->frame->kind != FRAME_STUB &&
		    !is_exception_dispatch(site->frame))
			return i;
	}
	return 0;
}

static const struct frame *activity_by_name(const struct unwinder *unwinder,
					    const struct frame *frame)
{
	if (text__starts_with(frame->module, "libclrjit") ||
	    text__starts_with(frame->name, "CILJit::compileMethod"))
		return unwinder->jit;
	if (strstr(frame->name, "::gc_heap::garbage_collect") ||
	    strstr(frame->name, "::GCHeap::GarbageCollect"))
		return unwinder->gc;
	return NULL;
}

/*
 * Looks for the collector or the compiler in the native frames from @leaf on. Returns the frame
 * that marks it, or NULL, and sets *@end to the site below those that belong to it.
 */
static const struct frame *find_activity(const struct unwinder *unwinder, const struct walk *walk,
					 size_t leaf, enum thread_activity known, size_t *end)
{
	const struct frame *mark = NULL;
	size_t native_end = leaf;

	for (; native_end < walk->depth && walk->sites[native_end]->is_library; native_end++) {
		const struct frame *found =
			activity_by_name(unwinder, walk->sites[native_end]->frame);

		if (found && (!mark || found == mark)) {
			mark = found;
			*end = native_end + 1;
		}
	}
	if (mark || known == ACTIVITY_UNKNOWN || native_end == leaf)
		return mark;
	/* On a thread of the runtime's own, libc's frames at the root stay below the mark. */
	*end = native_end;
	while (native_end == walk->depth && *end > leaf + 1 &&
	       text__equal(walk->sites[*end - 1]->frame->module,
			   walk->sites[native_end - 1]->frame->module))
		--*end;
	return known == ACTIVITY_GC ? unwinder->gc : unwinder->jit;
}

/*
 * Of consecutive nameless frames in one library, only the entry into it is kept. In the runtime,
 * that entry also stands for them if it has a name.
 */
static bool folds_into_caller(const struct site *site, const struct site *caller)
{
	return caller && caller->is_library && (!caller->is_named || site->is_runtime) &&
	       text__equal(site->frame->module, caller->frame->module);
}

/* Work that recurses, as the loading of types does, is one frame. */
static void append_purpose(struct frame_list *list, const struct frame *purpose)
{
	if (purpose && (!list->kept.depth || list->kept.frames[list->kept.depth - 1] != purpose))
		append(list, purpose);
}

static void append_nameless(struct frame_list *list, const struct walk *walk, size_t at, bool fold)
{
	const struct site *site = walk->sites[at];
	const struct site *caller = at + 1 < walk->depth ? walk->sites[at + 1] : NULL;
	const struct frame *purpose = site->purpose;

	if (!purpose && site->is_runtime && caller && !caller->is_library)
		purpose = caller->purpose;
	if (!fold || !(purpose || folds_into_caller(site, caller)))
		append(list, site->frame);
	append_purpose(list, purpose);
}

static void append_user(struct frame_list *list, const struct unwinder *unwinder,
			const struct walk *walk, const struct stack_snapshot *snapshot)
{
	size_t at = snapshot->from_probe ? find_cause(walk) : 0, activity_end = 0;
	const struct frame *mark =
		find_activity(unwinder, walk, at, snapshot->activity, &activity_end);
	/* Else the mark covers the way into the runtime too, which must not read as its callee. */
	bool ends_at_mark =
		mark && activity_by_name(unwinder, walk->sites[activity_end - 1]->frame);
	bool fold = !unwinder->options.native_frames;

	for (; at < activity_end; at++) {
		if (!fold || walk->sites[at]->is_named)
			append(list, walk->sites[at]->frame);
		if (ends_at_mark)
			append_purpose(list, walk->sites[at]->purpose);
	}
	if (mark)
		append(list, mark);
	for (; at < walk->depth; at++)
		if (walk->sites[at]->is_library && !walk->sites[at]->is_named)
			append_nameless(list, walk, at, fold);
		else
			append_at(list, walk->sites[at]->frame, walk->sites[at]->location);
}

const struct stack *unwinder__walk(struct unwinder *unwinder, const struct stack_snapshot *snapshot)
{
	const struct stack *stack;
	struct frame_list list;
	size_t kernel_depth;
	struct walk walk;

	list.kept.depth = 0;
	list.overflowed = false;
	append_kernel(&list, unwinder, snapshot);
	kernel_depth = list.kept.depth;
	if (snapshot->in_handler)
		append(&list, unwinder->signal);
	walk__run(&walk, unwinder->sites, snapshot);
	append_user(&list, unwinder, &walk, snapshot);
	unwinder->freeable = NULL;
	for (size_t i = 0; i < walk.depth && !unwinder->freeable; i++)
		if (walk.sites[i]->can_be_freed)
			unwinder->freeable = walk.sites[i]->frame;
	if (!walk.is_whole || list.overflowed)
		stack_builder__add(&list.kept, unwinder->cut, NULL);

	stack = stack_builder__intern(&list.kept);
	for (size_t i = 0; i < kernel_depth; i++)
		frame__unref(list.kept.frames[i]);
	return stack;
}

const struct frame *unwinder__freeable_frame(const struct unwinder *unwinder)
{
	return unwinder->freeable;
}

const struct frame *unwinder__caller(struct unwinder *unwinder, uint64_t return_address)
{
	return sites__find(unwinder->sites, return_address, SITE_RETURN)->frame;
}
