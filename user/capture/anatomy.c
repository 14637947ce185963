/*
 * Between two steps, no thread changes its state. Each such moment is shared out equally among the
 * threads that the pause is waiting for and that are not asleep: a GC thread that sleeps at a join
 * is waiting for one of the others, so that one's state is the reason.
 */
#include "user/capture/anatomy.h"

#include "base/vec.h"

enum state {
	STATE_RUNNING,
	STATE_WAITING, /* for a CPU */
	STATE_THROTTLED,
	STATE_FAULTING,
	STATE_STOPPED,
	STATE_ASLEEP,
	STATE_COUNT,
};

struct thread {
	uint32_t tid, cpu;
	enum state state;
	int64_t throttled_until;
	bool was_signalled;
};

struct holder {
	uint32_t pid;
	const char *name;
	double ns;
};

struct pause_analysis {
	const struct wire_step *steps, *end;
	int64_t now, suspended;
	uint32_t own_pid, suspender, late;
	VEC(struct thread) threads;			  /* the GC's, and the late one */
	const struct wire_step *holders[PAUSE_CPU_LIMIT]; /* who last took each CPU */
	VEC(struct holder) neighbours;
	double in_state[STATE_COUNT], suspending, suspending_without_cpu, running_threads;
};

static int by_time(const void *left, const void *right)
{
	const struct wire_step *a = left, *b = right;

	return (a->header.time > b->header.time) - (a->header.time < b->header.time);
}

static struct thread *find_thread(const struct pause_analysis *it, uint32_t tid)
{
	vec_for_each(thread, &it->threads)
		if (thread->tid == tid)
			return thread;
	return NULL;
}

/* A thread's first step tells what it was doing until then. */
static enum state state_before(const struct wire_step *first)
{
	if (first->kind == STEP_RUNS)
		return STATE_WAITING;
	return first->kind == STEP_WOKEN ? STATE_ASLEEP : STATE_RUNNING;
}

/* The last thread that had to be signalled, unless it stopped early and the wait was for another
 * reason. */
static uint32_t find_late_thread(const struct pause_analysis *it, int64_t began)
{
	int64_t length = it->suspended - began, stopped = 0;
	uint32_t late = 0;

	for (const struct wire_step *step = it->steps;
	     step < it->end && (int64_t)step->header.time <= it->suspended; step++) {
		if (step->kind == STEP_SIGNALLED && step->header.tid != it->suspender)
			late = step->header.tid;
		if (step->header.tid == late && step->kind != STEP_CPU_CHANGES_HANDS)
			stopped = step->kind == STEP_SLEEPS ? (int64_t)step->header.time
							    : it->suspended;
	}
	return length > SLOW_SUSPENSION_NS && stopped - began > length / 4 ? late : 0;
}

static void find_threads(struct pause_analysis *it, int64_t began)
{
	const struct wire_step *step;

	it->late = find_late_thread(it, began);
	vec__push(&it->threads, (struct thread){ it->suspender, .state = STATE_RUNNING });
	for (step = it->steps; step < it->end; step++) {
		uint32_t tid = step->header.tid;

		if (step->kind != STEP_CPU_CHANGES_HANDS &&
		    (step->does_gc_work || tid == it->late) && !find_thread(it, tid))
			vec__push(&it->threads,
				  (struct thread){ tid, step->cpu, state_before(step) });
	}
}

static enum state state_of(const struct pause_analysis *it, const struct thread *thread)
{
	return thread->state == STATE_WAITING && it->now < thread->throttled_until ? STATE_THROTTLED
										   : thread->state;
}

static void blame_holder(struct pause_analysis *it, const struct thread *thread, double ns)
{
	const struct wire_step *word = it->holders[thread->cpu % PAUSE_CPU_LIMIT];

	if (!word || !word->holder || word->holder == it->own_pid)
		return;
	vec_for_each(neighbour, &it->neighbours) {
		if (neighbour->pid == word->holder) {
			neighbour->ns += ns;
			return;
		}
	}
	vec__push(&it->neighbours, (struct holder){ word->holder, word->holder_name, ns });
}

static void charge(struct pause_analysis *it, const struct thread *thread, double ns)
{
	enum state state = state_of(it, thread);

	it->in_state[state] += ns;
	if (state == STATE_WAITING)
		blame_holder(it, thread, ns);
}

static bool is_held_up(const struct pause_analysis *it, const struct thread *thread)
{
	return thread && (thread->state == STATE_WAITING || state_of(it, thread) == STATE_STOPPED);
}

/* If a signalled thread has a CPU and keeps running, the delay is in its own code. */
static void pass_suspending(struct pause_analysis *it, double ns)
{
	const struct thread *late = it->late ? find_thread(it, it->late) : NULL;
	const struct thread *held_up = is_held_up(it, late) ? late : it->threads.items;

	if (!is_held_up(it, held_up) ||
	    (late && late->was_signalled && late->state == STATE_RUNNING)) {
		it->suspending += ns;
		return;
	}
	charge(it, held_up, ns);
	if (held_up->state == STATE_WAITING)
		it->suspending_without_cpu += ns;
}

static bool is_at_work(const struct pause_analysis *it, const struct thread *thread)
{
	return thread->tid != it->late && thread->state != STATE_ASLEEP;
}

static void pass_collecting(struct pause_analysis *it, double ns)
{
	int at_work = 0;

	vec_for_each(thread, &it->threads)
		at_work += is_at_work(it, thread);
	if (!at_work)
		it->in_state[STATE_ASLEEP] += ns;
	vec_for_each(thread, &it->threads) {
		if (!is_at_work(it, thread))
			continue;
		charge(it, thread, ns / at_work);
		it->running_threads += thread->state == STATE_RUNNING ? ns : 0;
	}
}

static void pass_until(struct pause_analysis *it, int64_t time)
{
	while (it->now < time) {
		int64_t next = it->now < it->suspended ? MIN(time, it->suspended) : time;

		vec_for_each(thread, &it->threads)
			if (thread->throttled_until > it->now)
				next = MIN(next, thread->throttled_until);
		if (it->now < it->suspended)
			pass_suspending(it, (double)(next - it->now));
		else
			pass_collecting(it, (double)(next - it->now));
		it->now = next;
	}
}

/* The kernel's throttle clock says how much of the wait that starts at @step was the quota's. */
static int64_t end_of_throttling(const struct pause_analysis *it, const struct wire_step *step)
{
	const struct wire_step *runs = step + 1;
	uint64_t waited_ns;

	while (runs < it->end && (runs->kind != STEP_RUNS || runs->header.tid != step->header.tid))
		runs++;
	if (runs == it->end)
		return step->throttled ? INT64_MAX : 0;
	waited_ns = runs->header.time - step->header.time;
	/* Each CPU has its own clock, which shows a throttling only once that is over. */
	if (runs->cpu == step->cpu && runs->throttle_clock && !runs->throttled)
		return (int64_t)(step->header.time +
				 MIN(runs->throttle_clock - step->throttle_clock, waited_ns));
	return step->throttled || runs->throttled ? (int64_t)runs->header.time : 0;
}

static void take_step(struct pause_analysis *it, const struct wire_step *step)
{
	static const enum state after[] = {
		[STEP_RUNS] = STATE_RUNNING,	  [STEP_PREEMPTED] = STATE_WAITING,
		[STEP_WOKEN] = STATE_WAITING,	  [STEP_SLEEPS] = STATE_ASLEEP,
		[STEP_FAULTS] = STATE_FAULTING,	  [STEP_STOPPED] = STATE_STOPPED,
		[STEP_SIGNALLED] = STATE_RUNNING,
	};
	struct thread *thread =
		step->kind < ARRAY_SIZE(after) ? find_thread(it, step->header.tid) : NULL;

	if (step->kind != STEP_SIGNALLED)
		it->holders[step->cpu % PAUSE_CPU_LIMIT] = step;
	/* A wake-up can arrive while the thread is still on its CPU. */
	if (!thread || (step->kind == STEP_WOKEN && thread->state <= STATE_WAITING))
		return;
	thread->state = after[step->kind];
	thread->cpu = step->cpu;
	thread->was_signalled |= step->kind == STEP_SIGNALLED;
	thread->throttled_until = thread->state == STATE_WAITING ? end_of_throttling(it, step) : 0;
}

static void sum_up(const struct pause_analysis *it, int64_t fault_cpu_ns, struct pause_event *pause)
{
	/* Faults that ran on a CPU were timed for each thread, and several threads run at once. */
	double running = it->in_state[STATE_RUNNING];
	double faulting = running * MIN((double)fault_cpu_ns / MAX(it->running_threads, 1), 1);

	pause->suspend_ns = (int64_t)it->suspending;
	pause->suspend_cpu_wait_ns = (int64_t)it->suspending_without_cpu;
	pause->work_ns = (int64_t)(running - faulting);
	pause->cpu_wait_ns = (int64_t)it->in_state[STATE_WAITING];
	pause->throttled_ns = (int64_t)it->in_state[STATE_THROTTLED];
	pause->fault_ns = (int64_t)(it->in_state[STATE_FAULTING] + faulting);
	pause->other_ns = (int64_t)(it->in_state[STATE_ASLEEP] + it->in_state[STATE_STOPPED]);
	pause->late_tid = it->late ? (int64_t)it->late : UNKNOWN;
	vec_for_each(neighbour, &it->neighbours) {
		if ((int64_t)neighbour->ns <= pause->neighbour_ns)
			continue;
		pause->neighbour_pid = neighbour->pid;
		pause->neighbour = neighbour->name;
		pause->neighbour_ns = (int64_t)neighbour->ns;
	}
}

void anatomy__analyze(struct pause_event *pause, const struct wire_gc_pause *record,
		      int64_t own_pid, struct wire_step *steps, size_t count)
{
	int64_t began = (int64_t)record->suspension.began, ended = (int64_t)record->header.time;
	struct pause_analysis it = {
		.steps = steps,
		.end = count ? steps + count : steps,
		.now = began,
		.suspended = (int64_t)record->suspension.stopped,
		.own_pid = own_pid,
		.suspender = record->suspension.tid,
	};

	if (count)
		qsort(steps, count, sizeof(*steps), by_time);
	while (it.steps < it.end && (int64_t)it.steps->header.time < began)
		it.steps++;
	find_threads(&it, began);
	for (const struct wire_step *step = it.steps; step < it.end; step++) {
		pass_until(&it, MIN((int64_t)step->header.time, ended));
		take_step(&it, step);
	}
	pass_until(&it, ended);
	pause->pause_ns = ended - began;
	pause->estimated = false;
	sum_up(&it, (int64_t)record->anatomy.fault_cpu_ns, pause);
	vec__free(&it.threads);
	vec__free(&it.neighbours);
}
