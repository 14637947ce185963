#include "user/analyze/observe/threads.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/analyze/observe/amounts.h"

#define THREAD_LIMIT 32768
#define CENSUS_LIMIT 4096
#define SNAPSHOTS_FOR_A_MEAN 3
/* A loop of the pool is among this many frames at the root of its thread. */
#define ROOT_FRAMES 12
/* Snapshots are a second apart, and the threads of one are taken within moments. */
#define SNAPSHOT_SPREAD_NS (NS_PER_SEC / 2)

static void forget(struct threads *threads, struct observed_thread *thread)
{
	HASH_DEL(threads->all, thread);
	stack__unref(thread->stack);
	stack__unref(thread->working_stack);
	free(thread);
}

void threads__free(struct threads *threads)
{
	while (threads->all)
		forget(threads, threads->all);
	vec__free(&threads->censuses);
	tally__free(&threads->blocked_workers);
	tally__free(&threads->held_up_workers);
	tally__free(&threads->at_locks);
	tally__free(&threads->at_spin_locks);
	tally__free(&threads->in_spin_loops);
	tally__free(&threads->socket_readers);
}

const struct observed_thread *threads__find(const struct threads *threads, int64_t tid)
{
	struct observed_thread *thread;

	HASH_FIND(hh, threads->all, &tid, sizeof(tid), thread);
	return thread;
}

bool threads__is_current(const struct threads *threads, const struct observed_thread *thread)
{
	return thread->last_seen == threads->censuses.items[threads->censuses.count - 1].time;
}

int64_t threads__usual(const struct threads *threads, size_t offset)
{
	int64_t count = (int64_t)threads->censuses.count, with_some = 0, sum = 0;

	vec_for_each(census, &threads->censuses) {
		int64_t some = *(const int64_t *)((const char *)census + offset);

		with_some += some > 0;
		sum += some;
	}
	if (with_some < SNAPSHOTS_FOR_A_MEAN || with_some * 3 < count * 2)
		return 0;
	return amount__share(sum, count);
}

static void begin_snapshot(struct threads *threads, int64_t time)
{
	struct observed_thread *thread, *next;

	HASH_ITER(hh, threads->all, thread, next)
		if (!threads__is_current(threads, thread))
			forget(threads, thread);
	if (threads->censuses.count == CENSUS_LIMIT) {
		threads->censuses.count /= 2;
		memcpy(threads->censuses.items, threads->censuses.items + CENSUS_LIMIT / 2,
		       CENSUS_LIMIT / 2 * sizeof(struct pool_census));
	}
	if (!threads->snapshots++)
		threads->first_snapshot = time;
	vec__push(&threads->censuses, (struct pool_census){ time });
}

static struct pool_census *census_at(struct threads *threads, int64_t time)
{
	size_t count = threads->censuses.count;

	if (!count || time - threads->censuses.items[count - 1].time > SNAPSHOT_SPREAD_NS)
		begin_snapshot(threads, time);
	return &threads->censuses.items[threads->censuses.count - 1];
}

static bool has_root(const struct stack *stack, const char *method)
{
	for (size_t i = 1; stack && i <= MIN(stack->depth, ROOT_FRAMES); i++)
		if (strstr(stack->frames[stack->depth - i]->name, method))
			return true;
	return false;
}

/* A name says less: an app may change a worker's, and a thread that a worker starts inherits it. */
static bool is_pool_worker(const struct event *event)
{
	const struct stack *stack = event->stack;

	if (stack__is_whole(stack))
		return has_root(stack, "WorkerThread.WorkerThreadStart");
	return text__equal(event->thread.name, ".NET TP Worker");
}

static void replace(const struct stack **held, const struct stack *stack)
{
	stack__ref(stack);
	stack__unref(*held);
	*held = stack;
}

static void update(struct observed_thread *thread, const struct event *event, int64_t time)
{
	bool running = event->thread.state == THREAD_RUNNING, idle = event->thread.idle > 0;

	if (running || !thread->last_seen || thread->stack != event->stack ||
	    thread->switches != event->thread.switches)
		thread->still_since = time;
	thread->last_seen = time;
	thread->switches = event->thread.switches;
	if (!event->stack || thread->stack != event->stack) {
		thread->pool_worker = is_pool_worker(event);
		thread->obstacle = obstacle__of(event->stack);
	}
	snprintf(thread->name, sizeof(thread->name), "%s", event->thread.name ?: "");
	replace(&thread->stack, event->stack);
	thread->wait = running || idle ? (struct wait){ WAIT_NONE } : wait__of(event->stack);
	if (!idle && thread->wait.kind < WAIT_SEMAPHORE && thread->obstacle != OBSTACLE_SPIN_LOCK)
		replace(&thread->working_stack, event->stack);
}

/* One that has waited since the last snapshot may be a loop that is meant to. */
static bool is_held_up(const struct observed_thread *thread)
{
	return thread->pool_worker && thread->wait.kind &&
	       thread->still_since == thread->last_seen &&
	       (thread->wait.kind == WAIT_TASK || thread->obstacle >= OBSTACLE_FULL_QUEUE);
}

static void count_obstacle(struct threads *threads, struct pool_census *census,
			   const struct observed_thread *thread)
{
	if (is_held_up(thread)) {
		census->held_up++;
		census->on_output += obstacle__is_output(thread->obstacle);
		tally__note(&threads->held_up_workers, thread->wait.call, UNKNOWN, thread->stack,
			    1);
	}
	if (thread->obstacle == OBSTACLE_SPIN_LOCK) {
		census->at_spin_locks++;
		tally__note(&threads->at_spin_locks, NULL, UNKNOWN, thread->stack, 1);
	} else if (thread->obstacle == OBSTACLE_SOCKET_READ) {
		tally__note(&threads->socket_readers, NULL, UNKNOWN, thread->stack, 1);
	}
}

void threads__add(struct threads *threads, const struct event *event)
{
	struct pool_census *census = census_at(threads, MAX(event->time, 1));
	struct observed_thread *thread =
		(struct observed_thread *)threads__find(threads, event->tid);

	if (!thread) {
		if (HASH_COUNT(threads->all) >= THREAD_LIMIT)
			return;
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = event->tid;
		HASH_ADD(hh, threads->all, tid, sizeof(thread->tid), thread);
	}
	update(thread, event, census->time);
	if (event->thread.state != THREAD_STOPPED)
		threads->last_not_stopped = census->time;
	census->collecting |= stack__is_collecting(thread->stack);
	census->workers += thread->pool_worker;
	/* The gate thread stays when the last idle worker has gone. */
	if (threads->snapshots <= SNAPSHOTS_FOR_A_MEAN && !threads->has_used_pool)
		threads->has_used_pool = has_root(event->stack, "GateThread.GateThreadStart");
	threads->has_used_pool |= thread->pool_worker;
	count_obstacle(threads, census, thread);
	if (event->thread.state == THREAD_RUNNING && spin__of(thread->stack) == SPIN_LOOP) {
		census->in_spin_loops++;
		tally__note(&threads->in_spin_loops, NULL, UNKNOWN, thread->stack, 1);
	}
	if (thread->pool_worker && thread->wait.kind >= WAIT_FOR_WORK) {
		census->blocked++;
		census->on_tasks_or_locks +=
			thread->wait.kind >= WAIT_TASK || thread->obstacle >= OBSTACLE_FULL_QUEUE;
		census->maybe_for_gc += thread->wait.may_be_gc;
		tally__note(&threads->blocked_workers, thread->wait.call, UNKNOWN, thread->stack,
			    1);
	}
	if (thread->wait.kind == WAIT_LOCK && !thread->wait.may_be_gc) {
		census->at_locks++;
		tally__note(&threads->at_locks, thread->wait.call, UNKNOWN, thread->stack, 1);
	}
}
