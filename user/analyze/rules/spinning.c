/* Threads wait by spinning: for a SpinLock, in a loop of the app's, or for the pool's next item. */
#include "user/analyze/rules/waiting.h"

#define STOP_POLLING "Wait on an event, a semaphore or a channel instead of polling."

static void say_spin_lock(const struct observation *seen, const struct tally *waits,
			  struct finding *finding)
{
	const struct observed_thread *owner;

	finding__say_where(finding, " for a SpinLock in", tally__top(waits, BY_METHOD).stack);
	owner = threads__past_lock(&seen->threads, stack__app_frame(finding->stack));
	if (owner)
		finding__say_holder(finding, owner->tid, owner);
	finding->advice =
		"A SpinLock suits a few instructions. Move the slow work out of it, or use "
		"the lock statement, whose waiters sleep.";
}

static void say_cpu(const struct observation *seen, enum spin spin, const struct tally *samples,
		    struct finding *finding)
{
	if (spin == SPIN_LOCK) {
		say_spin_lock(seen, samples, finding);
	} else if (spin == SPIN_LOOP) {
		finding__say_where(finding, " in", tally__top(samples, BY_METHOD).stack);
		finding->advice = STOP_POLLING;
	} else {
		finding__say(finding, " in the thread pool, between short bursts of work");
		finding->advice = "Hand the pool its work in larger batches. Or have idle workers "
				  "sleep at once, at some cost in latency: "
				  "DOTNET_ThreadPool_UnfairSemaphoreSpinLimit=0.";
	}
	if (spin != SPIN_POOL)
		finding__rank(finding, "spinning", MEASURE_NS, samples, BY_METHOD);
}

/* Of the process's CPU time. A healthy server with tiny requests spins for up to two thirds. */
static int64_t usual_share(const struct observation *seen, enum spin spin)
{
	const char *ports = seen->process->ports;
	bool is_server = seen->usage.requests_in_flight >= 0 || (ports && *ports);

	if (spin != SPIN_POOL)
		return PERMILLE / 4;
	return is_server ? PERMILLE * 4 / 5 : PERMILLE / 2;
}

static void judge_by_cpu(const struct observation *seen, const struct thresholds *limit,
			 struct finding *finding)
{
	struct stretch worst =
		timeline__worst(&seen->timeline, FLOW(events.sampled_ns), TRIAGE_STRETCH_NS);
	int64_t load = stretch__share(&worst, FLOW(events.sampled_ns)), spin_load;
	int64_t all_ns = seen->cpu.total + seen->gc_cpu_ns;
	struct tally samples[SPIN_COUNT] = { 0 };
	enum spin most = SPIN_LOCK;

	if (load < limit->spin_share)
		return;
	tally_for_each(struct tally_entry, entry, &seen->cpu) {
		enum spin spin = spin__of(entry->key.stack);

		tally__note(&samples[spin], NULL, UNKNOWN, entry->key.stack,
			    spin ? entry->weight : 0);
		most = samples[spin].total > samples[most].total ? spin : most;
	}
	spin_load = amount__scale(samples[most].total, all_ns, load);

	if (spin_load >= limit->spin_share &&
	    samples[most].total > amount__scale(all_ns, PERMILLE, usual_share(seen, most))) {
		finding__worst(finding, seen, FLOW(events.sampled_ns));
		finding__say(finding, "%s of a core goes to spinning", PERCENT(spin_load));
		say_cpu(seen, most, &samples[most], finding);
		finding__number(finding, "spin_cpu", MEASURE_PERMILLE, spin_load);
		finding__number(finding, "cpu", MEASURE_PERMILLE, load);
		if (samples[most].total > all_ns / 2)
			finding->explains = KIND(CPU_HOTSPOT) | KIND(CPU_THROTTLED);
	}
	for (enum spin spin = 0; spin < SPIN_COUNT; spin++)
		tally__free(&samples[spin]);
}

/* After a while a SpinLock's waiters mostly sleep, and the runtime counts none of it. */
static void judge_by_snapshots(const struct observation *seen, const struct thresholds *limit,
			       struct finding *finding)
{
	const struct threads *threads = &seen->threads;
	int64_t waiters = threads__usual(threads, offsetof(struct pool_census, at_spin_locks));

	if (waiters <= limit->lock_share)
		return;
	finding->time = threads->first_snapshot;
	finding__say(finding, "%.1f threads on average spin and sleep", (double)waiters / PERMILLE);
	say_spin_lock(seen, &threads->at_spin_locks, finding);
	finding->severity = severity__of(waiters, limit->lock_share);
	finding__number(finding, "waiting", MEASURE_THREADS, waiters);
	finding__rank(finding, "seen waiting", MEASURE_COUNT, &threads->at_spin_locks, BY_METHOD);
	if (tally__is_mostly_within(&seen->cpu, finding->stack))
		finding->explains |= KIND(CPU_HOTSPOT);
	if (tally__is_mostly_under(&threads->blocked_workers, stack__app_frame(finding->stack)))
		finding->explains |= KIND(THREADPOOL_STARVATION);
}

/* On a crowded host a loop gets little CPU, but it is always found wanting more. */
static void judge_runnable(const struct observation *seen, const struct thresholds *limit,
			   struct finding *finding)
{
	const struct threads *threads = &seen->threads;
	int64_t spinners = threads__usual(threads, offsetof(struct pool_census, in_spin_loops));

	if (!spinners || spinners < limit->spin_share)
		return;
	finding->time = threads->first_snapshot;
	finding__say(finding, "%.1f threads on average spin without sleeping",
		     (double)spinners / PERMILLE);
	finding__say_where(finding, ", in", tally__top(&threads->in_spin_loops, BY_METHOD).stack);
	finding->advice = STOP_POLLING;
	finding__number(finding, "spinning", MEASURE_THREADS, spinners);
	finding__rank(finding, "seen spinning", MEASURE_COUNT, &threads->in_spin_loops, BY_METHOD);
	if (tally__is_mostly_within(&seen->cpu, finding->stack))
		finding->explains |= KIND(CPU_HOTSPOT);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	judge_by_snapshots(seen, limit, finding);
	if (!finding->summary)
		judge_by_cpu(seen, limit, finding);
	if (!finding->summary)
		judge_runnable(seen, limit, finding);
}

const struct rule spinning_rule = { SUBJECT_CPU | SUBJECT_THREADS, judge,
				    .can_spare = SUBJECT_THREADS };
