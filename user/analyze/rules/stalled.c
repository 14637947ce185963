/* Threads of the app wait for a lock or a task, and have not run since. */
#include "user/analyze/rules/rule.h"

/* Two snapshots a second apart show too little, even if they are all there is. */
#define SHORTEST_STALL_NS (3 * NS_PER_SEC / 2)

struct stalls {
	struct tally threads; /* by blocking call */
	int64_t at_locks, pool_workers, longest_ns, since;
};

static bool is_stalled(const struct observation *seen, const struct thresholds *limit,
		       const struct observed_thread *thread)
{
	const struct frame *method = stack__app_frame(thread->stack);
	int64_t still_ns = thread->last_seen - thread->still_since;
	bool from_the_start = thread->still_since == seen->threads.first_snapshot;

	if (thread->wait.kind < WAIT_TASK || !threads__is_current(&seen->threads, thread) ||
	    !method || !frame__is_app(method))
		return false;
	/* If others in the same place got their turn after long waits, the queue is only slow. */
	if (seen->long_lock_wait_ended > thread->still_since &&
	    tally__under(&seen->long_lock_waits, method))
		return false;
	return still_ns >= limit->stall_ns || (from_the_start && still_ns >= SHORTEST_STALL_NS);
}

/* Threads of the app's own that all wait on a semaphore in one place are waiting for work. */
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

static struct stalls find_stalls(const struct observation *seen, const struct thresholds *limit)
{
	bool signals = semaphores_are_signals(seen, limit);
	struct stalls stalls = { 0 };

	for (const struct observed_thread *at = seen->threads.all; at; at = at->hh.next) {
		if (!is_stalled(seen, limit, at) || (signals && at->wait.kind == WAIT_SEMAPHORE))
			continue;
		tally__note(&stalls.threads, at->wait.call, UNKNOWN, at->stack, 1);
		stalls.at_locks += at->wait.kind != WAIT_TASK;
		stalls.pool_workers += at->pool_worker;
		if (at->last_seen - at->still_since > stalls.longest_ns) {
			stalls.longest_ns = at->last_seen - at->still_since;
			stalls.since = at->still_since;
		}
	}
	return stalls;
}

static void describe(const struct stalls *stalls, struct finding *finding)
{
	struct tally_row places[2];
	size_t count = tally__rank(&stalls->threads, BY_METHOD, NULL, places, ARRAY_SIZE(places));
	int64_t threads = stalls->threads.total;

	finding__say(finding, "%s %s waited for %s for %s or more", units__count(threads).text,
		     threads == 1 ? "thread has" : "threads have",
		     stalls->at_locks ? "a lock" : "a task",
		     units__duration(stalls->longest_ns).text);
	finding__say_where(finding, ", in", places[0].stack);
	if (count > 1)
		finding__say(finding, " and %s", stack__app_frame(places[1].stack)->name);
	if (count > 1 && stalls->at_locks > 1)
		finding__say(finding, ": likely a deadlock");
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

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stalls stalls;

	if (say_stopped(&seen->threads, finding))
		return;
	stalls = find_stalls(seen, limit);
	if (!stalls.threads.total)
		return;
	describe(&stalls, finding);
	finding->time = stalls.since;
	if (stalls.at_locks || stalls.threads.total > 1)
		finding->severity = SEVERITY_CRITICAL;
	if (stalls.at_locks) {
		finding->advice =
			"Take these locks in one order everywhere, and wait for nothing while "
			"holding one. 'clrbpf stack' shows every thread. A deadlock ends "
			"only with a restart.";
		finding->explains = KIND(LOCK_CONTENTION) | KIND(THREADPOOL_STARVATION);
	} else {
		finding->advice =
			"Await the task instead of blocking on it, and give it a timeout. If it "
			"needs the blocked thread or its context in order to finish, it never "
			"will.";
	}
	finding__number(finding, "threads", MEASURE_COUNT, stalls.threads.total);
	finding__number(finding, "at_locks", MEASURE_COUNT, stalls.at_locks);
	finding__number(finding, "pool_workers", MEASURE_COUNT, stalls.pool_workers);
	finding__number(finding, "blocked", MEASURE_NS, stalls.longest_ns);
	finding__rank(finding, "threads", MEASURE_COUNT, &stalls.threads, BY_NAME_AND_METHOD);
	tally__free(&stalls.threads);
}

const struct rule stalled_rule = { SUBJECT_THREADS, judge };
