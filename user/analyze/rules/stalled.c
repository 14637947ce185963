/* Threads of the app wait for what should not take long, and have not run since. */
#include <inttypes.h>

#include "user/analyze/rules/stall_cause.h"
#include "user/analyze/rules/waiting.h"

#define LINKS_SAID 4

struct stalls {
	struct tally threads; /* by blocking call */
	int64_t at_locks, at_semaphores, pool_workers, longest_ns, since;
	const struct event *blocked; /* one of them whose lock is known, or NULL */
};

static bool is_stalled(const struct observation *seen, const struct thresholds *limit,
		       const struct observed_thread *thread)
{
	const struct frame *method = stack__app_frame(thread->stack);

	if (!thread__stands_still(thread, &seen->threads, limit) || !method ||
	    !frame__is_app(method))
		return false;
	if (thread->wait.kind < WAIT_TASK)
		return thread->obstacle >= OBSTACLE_FULL_QUEUE;
	/* If others in the same place got their turn after long waits, the queue is only slow. */
	return seen->long_lock_wait_ended <= thread->still_since ||
	       !tally__under(&seen->long_lock_waits, method);
}

/* Where the code is not known, threads of the app's own that wait in one place wait for work. */
static bool semaphores_are_signals(const struct observation *seen, const struct thresholds *limit)
{
	const struct frame *place = NULL;

	for (const struct observed_thread *at = seen->threads.all; at; at = at->hh.next) {
		if (at->wait.kind != WAIT_SEMAPHORE || !is_stalled(seen, limit, at))
			continue;
		if (at->pool_worker || (place && place != stack__app_frame(at->stack)))
			return false;
		place = stack__app_frame(at->stack);
	}
	return true;
}

static bool waits_for_work(const struct observed_thread *thread, bool is_likely)
{
	if (thread->wait.kind != WAIT_SEMAPHORE)
		return false;
	return stack__app_location(thread->stack) ? !stack__line_calls(thread->stack, TAKES_PERMIT)
						  : is_likely;
}

static struct stalls find_stalls(const struct observation *seen, const struct thresholds *limit)
{
	bool signals = semaphores_are_signals(seen, limit);
	struct stalls stalls = { 0 };

	for (const struct observed_thread *at = seen->threads.all; at; at = at->hh.next) {
		if (!is_stalled(seen, limit, at) || waits_for_work(at, signals))
			continue;
		tally__note(&stalls.threads, at->wait.call, UNKNOWN, at->stack, 1);
		stalls.at_locks += at->wait.kind > WAIT_TASK;
		stalls.at_semaphores += at->wait.kind == WAIT_SEMAPHORE;
		stalls.pool_workers += at->pool_worker;
		if (at->wait.kind == WAIT_LOCK)
			stalls.blocked =
				stalls.blocked ?: blocked_threads__find(&seen->blocked, at->tid);
		if (at->last_seen - at->still_since > stalls.longest_ns) {
			stalls.longest_ns = at->last_seen - at->still_since;
			stalls.since = at->still_since;
		}
	}
	return stalls;
}

static void say_owner(const struct blocked_event *blocked, struct finding *finding)
{
	char *lock = blocked_event__lock(blocked), *owner = blocked_event__owner(blocked);

	finding__say(finding, "; %s is held by %s", lock, owner);
	finding__text(finding, "lock", lock);
	finding__number(finding, "owner_tid", MEASURE_ID, blocked->owner_tid);
	free(lock);
	free(owner);
}

static void describe_deadlock(const struct deadlock *deadlock, struct finding *finding)
{
	const struct event *first = deadlock->links.items[0];

	finding__say(finding, "%zu threads are in a deadlock", deadlock->links.count);
	for (size_t i = 0; i < MIN(deadlock->links.count, LINKS_SAID); i++) {
		const struct event *link = deadlock->links.items[i];
		char *waiter = blocked_event__waiter(link);
		char *lock = blocked_event__lock(&link->blocked);

		finding__say(finding, "%s %s waits for %s, which %" PRId64 " holds", i ? ";" : ":",
			     waiter, lock, link->blocked.owner_tid);
		free(waiter);
		free(lock);
	}
	if (deadlock->links.count > LINKS_SAID)
		finding__say(finding, "; and so on");
	finding__blame(finding, first->stack);
	finding__number(finding, "cycle_threads", MEASURE_COUNT, (int64_t)deadlock->links.count);
	finding->time = first->time;
}

/* A cycle needs no time to prove itself, unless a timeout will end it. */
static bool say_deadlock(const struct blocked_threads *blocked, struct finding *finding)
{
	struct deadlock deadlock;
	bool is_found = false;

	vec_for_each(event, &blocked->all) {
		is_found = blocked_threads__deadlock(blocked, *event, &deadlock) &&
			   !deadlock.has_timeout;
		if (is_found)
			describe_deadlock(&deadlock, finding);
		vec__free(&deadlock.links);
		if (is_found)
			break;
	}
	return is_found;
}

static void describe(const struct stalls *stalls, struct finding *finding)
{
	struct tally_row places[2];
	size_t count = tally__rank(&stalls->threads, BY_METHOD, NULL, places, ARRAY_SIZE(places));
	int64_t threads = stalls->threads.total;

	finding__say(finding, "%s %s waited for %s for %s or more", units__count(threads).text,
		     threads == 1 ? "thread has" : "threads have",
		     stalls->at_semaphores == threads ? "a semaphore or mutex"
		     : stalls->at_locks		      ? "a lock"
						      : "a task",
		     units__duration(stalls->longest_ns).text);
	finding__say_where(finding, ", in", places[0].stack);
	if (count > 1)
		finding__say(finding, " and %s", stack__app_frame(places[1].stack)->name);
	if (stalls->blocked)
		say_owner(&stalls->blocked->blocked, finding);
	else if (count > 1 && stalls->at_locks > 1)
		finding__say(finding, ": likely a deadlock");
	else if (stalls->at_semaphores == threads)
		finding__say(finding, ": a permit may have been lost");
}

/* Where its threads happen to stand then means nothing. */
static bool say_stopped(const struct threads *threads, struct finding *finding)
{
	int64_t since = threads->last_not_stopped ?: threads->first_snapshot;
	int64_t stopped_ns =
		threads->snapshots
			? threads->censuses.items[threads->censuses.count - 1].time - since
			: 0;

	if (stopped_ns < SHORTEST_STALL_NS)
		return false;
	finding__say(finding, "all its threads are stopped, by SIGSTOP or a debugger");
	finding->time = since;
	finding->severity = SEVERITY_CRITICAL;
	finding->advice = "TracerPid in /proc/PID/status names a debugger or a tool that is taking "
			  "a dump. If there is none, send SIGCONT.";
	finding__number(finding, "stopped", MEASURE_NS, stopped_ns);
	return true;
}

static const char *advice_for(const struct stalls *stalls, bool is_deadlock)
{
	if (!is_deadlock && stalls->at_semaphores == stalls->threads.total)
		return "Release the semaphore in a finally block, so that no path keeps a permit. "
		       "'clrbpf stack' shows whether a thread is past it.";
	if (is_deadlock || stalls->at_locks)
		return "Take these locks in one order everywhere, and wait for nothing while "
		       "holding one. 'clrbpf stack' shows every thread. A deadlock ends only with "
		       "a "
		       "restart.";
	return "Await the task instead of blocking on it, and give it a timeout. If it needs the "
	       "blocked thread or its context in order to finish, it never will.";
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stalls stalls;
	bool is_deadlock, has_cause;

	if (say_stopped(&seen->threads, finding))
		return;
	stalls = find_stalls(seen, limit);
	is_deadlock = say_deadlock(&seen->blocked, finding);
	has_cause = !is_deadlock && stall__say_cause(seen, limit, stalls.blocked, finding);
	if (!finding->summary && !stalls.threads.total)
		return;
	if (!finding->summary)
		describe(&stalls, finding);
	if (!has_cause)
		finding->advice = advice_for(&stalls, is_deadlock);
	if (is_deadlock || stalls.at_locks || stalls.threads.total > 1)
		finding->severity = SEVERITY_CRITICAL;
	if (is_deadlock || stalls.at_locks)
		finding->explains |= KIND(LOCK_CONTENTION) | KIND(THREADPOOL_STARVATION);
	finding__explain_held_calls(finding, seen, limit);
	if (!stalls.threads.total)
		return;
	finding->time = stalls.since;
	finding__number(finding, "threads", MEASURE_COUNT, stalls.threads.total);
	finding__number(finding, "at_locks", MEASURE_COUNT, stalls.at_locks);
	finding__number(finding, "pool_workers", MEASURE_COUNT, stalls.pool_workers);
	finding__number(finding, "blocked", MEASURE_NS, stalls.longest_ns);
	finding__rank(finding, "threads", MEASURE_COUNT, &stalls.threads, BY_NAME_AND_METHOD);
	tally__free(&stalls.threads);
}

const struct rule stalled_rule = { SUBJECT_THREADS, judge, .can_spare = SUBJECT_THREADS };
