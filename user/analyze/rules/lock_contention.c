/* Threads queue for a lock. */
#include <inttypes.h>

#include "user/analyze/rules/rule.h"

#define SNAPSHOTS_NEEDED 3

/*
 * Threads at a lock in an average snapshot, in thousandths, if most snapshots have some. The
 * runtime reports waits for a Monitor only, and not those for a Lock or a ReaderWriterLockSlim.
 */
static int64_t seen_waiting(const struct threads *threads)
{
	int64_t count = (int64_t)threads->censuses.count, with_waiters = 0, waiters = 0;

	vec_for_each(census, &threads->censuses) {
		with_waiters += census->at_locks > 0;
		waiters += census->at_locks;
	}
	if (with_waiters < SNAPSHOTS_NEEDED || with_waiters * 4 < count * 3)
		return 0;
	return amount__share(waiters, count);
}

/* Without an owner from the runtime: a thread that was seen past the lock, in the same method. */
static const struct observed_thread *find_owner(const struct observation *seen,
						const struct frame *method)
{
	const struct observed_thread *thread;

	for (thread = seen->threads.all; method && thread; thread = thread->hh.next)
		if (thread->wait.kind != WAIT_LOCK && stack__holds(thread->stack, method))
			return thread;
	return NULL;
}

static void name_owner(const struct observation *seen, struct finding *finding)
{
	int64_t tid = tally__top(&seen->lock_owners, BY_NAME_AND_METHOD).id;
	const struct observed_thread *owner =
		tid >= 0 ? threads__find(&seen->threads, tid)
			 : find_owner(seen, stack__app_frame(finding->stack));
	const struct frame *doing = owner ? stack__app_frame(owner->working_stack) : NULL;

	tid = owner ? owner->tid : tid;
	if (tid < 0)
		return;
	finding__say(finding, "; thread %" PRId64 " held it", tid);
	if (doing)
		finding__say(finding, ", and was seen in %s", doing->name);
	finding__number(finding, "owner_tid", MEASURE_ID, tid);
	finding__text(finding, "owner_thread", owner ? owner->name : NULL);
	finding__text(finding, "owner_method", doing ? doing->name : NULL);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch worst = finding__worst(finding, seen, FLOW(counters.lock_wait_ns));
	int64_t waiters = stretch__share(&worst, FLOW(counters.lock_wait_ns));
	bool timed = waiters > limit->lock_share;
	const struct tally *waits = timed ? &seen->lock_waits : &seen->threads.at_locks;
	const struct tally *blocked_workers = &seen->threads.blocked_workers;

	waiters = timed ? waiters : seen_waiting(&seen->threads);
	if (waiters <= limit->lock_share)
		return;
	finding__say(finding, "%.1f threads on average wait for a lock",
		     (double)waiters / PERMILLE);
	finding__say_where(finding, " in", tally__top(waits, BY_METHOD).stack);
	name_owner(seen, finding);
	finding->severity = severity__of(waiters, limit->lock_share);
	finding->advice =
		"Hold the lock for less: move I/O and slow work out of it, split it, or use a "
		"concurrent collection.";
	if (tally__under(blocked_workers, stack__app_frame(finding->stack)) >
	    blocked_workers->total / 2)
		finding->explains |= KIND(THREADPOOL_STARVATION);
	if (tally__within(&seen->cpu, finding->stack) > seen->cpu.total / 2)
		finding->explains |= KIND(CPU_HOTSPOT);

	finding__number(finding, "waiting", MEASURE_THREADS, waiters);
	if (timed) {
		finding__number(finding, "waits", MEASURE_COUNT, worst.sum.counters.lock_count);
		finding__number(finding, "waited", MEASURE_NS, worst.sum.counters.lock_wait_ns);
	}
	finding__rank(finding, timed ? "waited" : "seen waiting",
		      timed ? MEASURE_NS : MEASURE_COUNT, waits, BY_METHOD);
}

const struct rule lock_contention_rule = { SUBJECT_LOCKS, judge };
