/* Threads queue for a lock. */
#include "user/analyze/rules/waiting.h"

/* Without an owner from the runtime, a thread that was seen past the lock will do. */
static void name_owner(const struct observation *seen, struct finding *finding)
{
	int64_t tid = tally__top(&seen->lock_owners, BY_NAME_AND_METHOD).id;
	const struct observed_thread *owner =
		tid >= 0 ? threads__find(&seen->threads, tid)
			 : threads__past_lock(&seen->threads, stack__app_frame(finding->stack));

	if (owner || tid >= 0)
		finding__say_holder(finding, owner ? owner->tid : tid, owner);
}

/* The framework holds its locks for moments, unless a holder loses its CPU. */
static bool follows_from_cpu_waits(const struct stretch *worst, const struct stack *stack)
{
	const struct frame *method = stack__app_frame(stack);

	return method && !frame__is_app(method) &&
	       worst->sum.counters.run_queue_ns >
		       MAX(worst->sum.counters.lock_wait_ns, worst->sum.ns);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch worst = finding__worst(finding, seen, FLOW(counters.lock_wait_ns));
	int64_t waiters = stretch__share(&worst, FLOW(counters.lock_wait_ns));
	bool timed = waiters > limit->lock_share;
	const struct tally *waits = timed ? &seen->lock_waits : &seen->threads.at_locks;
	const struct tally *blocked_workers = &seen->threads.blocked_workers;

	/* The runtime reports waits for a Monitor, and not those for a ReaderWriterLockSlim. */
	if (!timed)
		waiters = threads__usual(&seen->threads, offsetof(struct pool_census, at_locks));
	if (waiters <= limit->lock_share ||
	    follows_from_cpu_waits(&worst, tally__top(waits, BY_METHOD).stack))
		return;
	finding__say(finding, "%.1f threads on average wait for a lock",
		     (double)waiters / PERMILLE);
	finding__say_where(finding, " in", tally__top(waits, BY_METHOD).stack);
	name_owner(seen, finding);
	finding->severity = severity__of(waiters, limit->lock_share);
	finding->advice =
		"Hold the lock for less: move I/O and slow work out of it, split it, or use a "
		"concurrent collection.";
	if (tally__is_mostly_under(blocked_workers, stack__app_frame(finding->stack)))
		finding->explains |= KIND(THREADPOOL_STARVATION);
	if (tally__is_mostly_within(&seen->cpu, finding->stack))
		finding->explains |= KIND(CPU_HOTSPOT);
	finding__explain_held_calls(finding, seen, limit);

	finding__number(finding, "waiting", MEASURE_THREADS, waiters);
	if (timed) {
		finding__number(finding, "waits", MEASURE_COUNT, worst.sum.counters.lock_count);
		finding__number(finding, "waited", MEASURE_NS, worst.sum.counters.lock_wait_ns);
	}
	finding__rank(finding, timed ? "waited" : "seen waiting",
		      timed ? MEASURE_NS : MEASURE_COUNT, waits, BY_METHOD);
}

const struct rule lock_contention_rule = { SUBJECT_LOCKS, judge };
