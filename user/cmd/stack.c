/* clrbpf stack: what every thread is doing now. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"
#include "user/analyze/stack_outline.h"
#include "user/cmd/blocked_text.h"
#include "user/cmd/frame_options.h"
#include "user/cmd/session.h"
#include "user/model/event_json.h"

#define THREADS_NAMED 6
#define REPEATS_SHOWN 3
#define THREAD_LIMIT 200000
#define PATIENCE_NS (5 * NS_PER_SEC)

/* The threads of one process at one time. */
struct snapshot {
	const struct process *process;
	int64_t time;
	VEC(struct event *) threads;
	struct blocked_threads blocked;
};

/* Threads with the same stack and state, which stand together in a sorted snapshot. */
struct group {
	struct event *const *threads;
	size_t count;
};

struct stack_run {
	struct session_options session;
	bool shows_all;
	VEC(struct snapshot) snapshots;
	size_t processes, shown;
	int64_t started;
};

enum {
	OPTION_ALL = 0x200,
};

static const struct argp_option options[] = {
	{ "all", OPTION_ALL, NULL, 0, "Show every frame, and the stacks of idle threads" },
	{},
};

static error_t parse_option(int key, UNUSED char *arg, struct argp_state *state)
{
	struct stack_run *run = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &run->session.capture;
		state->child_inputs[1] = &run->session;
		state->child_inputs[2] = &run->session;
	} else if (key == OPTION_ALL) {
		run->shows_all = true;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = {
	{ &frame_options_argp },
	{ &json_argp },
	{ &session_argp },
	{},
};

static const struct argp argp = {
	options,
	parse_option,
	"[-- COMMAND...]",
	"Shows where every thread is in the app's code, without stopping any. Deadlocks and the "
	"holders of locks come first, and threads in the same place are grouped. With -d it "
	"repeats every second."
	"\vExamples:\n"
	"  sudo clrbpf stack -p 4242\n"
	"  sudo clrbpf stack --name 'Shop*' --json -d 5",
	children,
};

static int compare_likeness(const struct event *a, const struct event *b)
{
	return COMPARE(a->stack ? a->stack->id : 0, b->stack ? b->stack->id : 0)
		       ?: COMPARE(a->thread.state, b->thread.state)
		       ?: COMPARE(a->thread.idle, b->thread.idle);
}

static int compare_threads(const void *left, const void *right)
{
	const struct event *a = *(struct event *const *)left, *b = *(struct event *const *)right;

	return compare_likeness(a, b) ?: COMPARE(a->tid, b->tid);
}

static int most_telling_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	const struct event *x = a->threads[0], *y = b->threads[0];

	return COMPARE(x->thread.idle > 0, y->thread.idle > 0)
		       ?: COMPARE(b->count, a->count)
		       ?: COMPARE(x->thread.state, y->thread.state) ?: COMPARE(x->tid, y->tid);
}

static void print_stack(const struct stack *stack)
{
	size_t repeats;

	if (!stack) {
		puts("    [no stack: it could not be read]");
		return;
	}
	for (size_t i = 0; i < stack->depth; i += repeats) {
		const struct frame *frame = stack->frames[i];

		for (repeats = 1;
		     i + repeats < stack->depth && stack__repeats(stack, i, i + repeats);)
			repeats++;
		if (repeats <= REPEATS_SHOWN)
			repeats = 1;
		fputs("    ", stdout);
		location__print(stdout, frame->name, stack__location(stack, i));
		if (frame->kind == FRAME_KERNEL && frame->name[0] != '[')
			fputs(" [kernel]", stdout);
		if (repeats > 1)
			printf(" (%zu times)", repeats);
		putchar('\n');
	}
}

static void print_heading(const struct group *group)
{
	const struct event *first = group->threads[0];

	printf("\n  %zu %s, %s%s:", group->count, group->count == 1 ? "thread" : "threads",
	       enum__name(thread_state_names, first->thread.state) ?: "in an unknown state",
	       first->thread.idle > 0 ? ", idle" : "");
	for (size_t i = 0; i < MIN(group->count, THREADS_NAMED); i++) {
		printf("%s %" PRId64 " \"", i ? "," : "", group->threads[i]->tid);
		text__print(stdout, group->threads[i]->thread.name);
		putchar('"');
	}
	if (group->count > THREADS_NAMED)
		printf(" and %zu more", group->count - THREADS_NAMED);
	putchar('\n');
}

/*
 * As the JIT optimizes the framework it inlines methods, so threads that made one call at different
 * times have different frames above the app's. Their outlines are alike. Idle threads get none.
 */
static void shorten(struct event *thread)
{
	const struct stack *whole = thread->stack;

	thread->stack = thread->thread.idle > 0 ? NULL : stack__outline(whole);
	stack__unref(whole);
}

static void print_text(struct snapshot *snapshot, bool shows_all)
{
	VEC(struct group) groups = {};
	size_t idle = 0, busy = 0;

	vec_for_each(thread, &snapshot->threads)
		if (!shows_all)
			shorten(*thread);
	vec__sort(&snapshot->threads, compare_threads);
	vec_for_each(thread, &snapshot->threads) {
		if (!groups.count || compare_likeness(thread[-1], *thread))
			vec__push(&groups, (struct group){ thread });
		groups.items[groups.count - 1].count++;
		idle += (*thread)->thread.idle > 0;
		/* The main thread of a service only waits for it to end. */
		busy += (*thread)->thread.idle <= 0 && (*thread)->tid != snapshot->process->pid &&
			stack__own_frame((*thread)->stack);
	}
	vec__sort(&groups, most_telling_first);

	text__print(stdout, snapshot->process->name);
	printf(" (%" PRId64 ") at %s: %zu threads, %zu idle\n", snapshot->process->pid,
	       units__time_of_day(snapshot->time).text, snapshot->threads.count, idle);
	blocked_threads__print(&snapshot->blocked);
	vec_for_each(group, &groups) {
		print_heading(group);
		if (shows_all || group->threads[0]->thread.idle <= 0)
			print_stack(group->threads[0]->stack);
	}
	if (!busy)
		printf("\n  Async calls wait on no thread: 'clrbpf awaits -p %" PRId64
		       "' shows them.\n",
		       snapshot->process->pid);
	if (!shows_all)
		puts("\n  --all adds the frames of .NET and the kernel, and idle threads' stacks.");
	vec__free(&groups);
}

static void empty(struct snapshot *snapshot)
{
	vec_for_each(thread, &snapshot->threads)
		event__free(*thread);
	vec__free(&snapshot->threads);
	blocked_threads__free(&snapshot->blocked);
}

static void show(struct stack_run *run, struct snapshot *snapshot)
{
	if (run->session.json) {
		vec_for_each(thread, &snapshot->threads)
			event_json__print(stdout, *thread);
		vec_for_each(blocked, &snapshot->blocked.all)
			event_json__print(stdout, *blocked);
	} else {
		if (run->shown)
			putchar('\n');
		print_text(snapshot, run->shows_all || run->session.capture.native_frames);
	}
	run->shown++;
}

static void show_all(struct stack_run *run)
{
	vec_for_each(snapshot, &run->snapshots) {
		show(run, snapshot);
		empty(snapshot);
	}
	vec__free(&run->snapshots);
}

/* A snapshot needs no reference to its process: its threads' events hold one. */
static struct snapshot *snapshot_of(struct stack_run *run, const struct event *event)
{
	vec_for_each(snapshot, &run->snapshots)
		if (snapshot->process == event->process)
			return snapshot;
	vec__push(&run->snapshots, (struct snapshot){ event->process, event->time });
	return &run->snapshots.items[run->snapshots.count - 1];
}

/* Without -d, a recording gives the last snapshot of each process. */
static void add_thread(struct stack_run *run, const struct event *event)
{
	struct snapshot *snapshot = snapshot_of(run, event);

	if (snapshot->time != event->time) {
		if (run->session.duration_ns)
			show(run, snapshot);
		empty(snapshot);
		snapshot->time = event->time;
	}
	if (snapshot->threads.count < THREAD_LIMIT)
		vec__push(&snapshot->threads, event__clone(event));
}

static void add_blocked(struct stack_run *run, const struct event *event)
{
	vec_for_each(snapshot, &run->snapshots)
		if (snapshot->process == event->process && snapshot->time == event->time)
			blocked_threads__handle(&snapshot->blocked, event);
}

static void handle(void *context, const struct event *event)
{
	struct stack_run *run = context;

	if (event->kind == EVENT_PROCESS)
		run->processes++;
	else if (event->kind == EVENT_LOST && run->session.json)
		event_json__print(stdout, event);
	else if (event->kind == EVENT_LOST)
		log__warn("lost %s: %s", event->lost.what ?: "events", event->lost.reason ?: "");
	else if (event->kind == EVENT_THREAD && event->process &&
		 (run->session.duration_ns || !run->shown))
		add_thread(run, event);
	else if (event->kind == EVENT_BLOCKED)
		add_blocked(run, event);
}

static bool tick(void *context, struct source *source)
{
	struct stack_run *run = context;
	int64_t now = clock__monotonic();

	if (source->fd < 0)
		return true;
	show_all(run);
	run->started = run->started ?: now;
	if (run->session.duration_ns || run->session.capture.command)
		return true;
	return !run->shown && run->processes && now - run->started < PATIENCE_NS;
}

static int run_stack(int argc, char **argv)
{
	struct stack_run run = { .session.capture.interest.subjects = SUBJECT_THREADS };
	int status;

	command__parse(&argp, argc, argv, &run);
	status = session__run(&run.session, &(struct view){ handle, tick, &run });
	show_all(&run);
	if (status == STATUS_DONE && !run.shown)
		log__warn(run.processes ? "no threads were seen" : "no .NET process matches");
	session_options__free(&run.session);
	return status;
}

const struct command stack_command = {
	"stack",
	"What is every thread doing now?",
	&argp,
	run_stack,
};
