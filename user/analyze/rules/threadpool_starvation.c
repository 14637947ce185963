/* The pool's workers are blocked, so it adds more, and work queues while the CPUs idle. */
#include <inttypes.h>

#include "user/analyze/rules/waiting.h"

#define SNAPSHOTS_NEEDED 2
/* A pool that cannot grow shows no other sign, so it has to be full for longer. */
#define SNAPSHOTS_NEEDED_WHEN_FULL 3
/* From Microsoft's tutorial. */
#define WORKERS_PER_CORE_IF_BLOCKING 3
#define POLLING_LOOP_LIMIT 16
#define QUEUED_INTERVALS_NEEDED 3
/* A queue that would take this many seconds to clear, at the rate of the last one. */
#define STANDSTILL_SECONDS 4
#define HELD_UP_WORKERS_NEEDED 4
#define ADVICE_UNKNOWN_CALL                                                                        \
	"Its workers are most likely blocked: 'clrbpf stack' shows where. Make that call "         \
	"asynchronous. " ADVICE_UNTIL_THEN
#define ADVICE_UNTIL_THEN "Until then, ThreadPool.SetMinThreads shortens the queue."

/* Consecutive snapshots in which nearly all workers were blocked. */
struct episode {
	const struct pool_census *first, *last;
	int64_t workers_before; /* in the snapshot before it, if there is one */
	bool none_free;
};

static bool is_starved(const struct episode *episode, const struct observation *seen,
		       const struct thresholds *limit)
{
	int64_t snapshots = episode->last - episode->first + 1;
	int64_t full = observation__cores(seen) / PERMILLE;

	if (snapshots >= SNAPSHOTS_NEEDED &&
	    episode->last->workers - episode->workers_before >= limit->pool_growth)
		return true;
	/* An idle pool shrinks until all that is left is a few loops that poll or sleep by design.
	 */
	if (episode->last->on_tasks_or_locks < episode->last->blocked / 2 + 1)
		full = MAX(full * WORKERS_PER_CORE_IF_BLOCKING, POLLING_LOOP_LIMIT);
	return snapshots >= SNAPSHOTS_NEEDED_WHEN_FULL && episode->none_free &&
	       episode->last->workers >= full;
}

/* The one with the most blocked workers, or one without snapshots. */
static struct episode worst_episode(const struct observation *seen, const struct thresholds *limit)
{
	struct episode worst = { 0 }, episode = { 0 };

	vec_for_each(census, &seen->threads.censuses) {
		const struct pool_census *before = census - (census > seen->threads.censuses.items);

		if (census->collecting && census->maybe_for_gc)
			continue;
		if (census->blocked < 2 || census->blocked * 4 < census->workers * 3) {
			episode.first = NULL;
			continue;
		}
		if (!episode.first)
			episode = (struct episode){ census, census, before->workers, true };
		episode.last = census;
		episode.none_free &= census->blocked == census->workers;
		if (is_starved(&episode, seen, limit) &&
		    (!worst.first || census->blocked >= worst.last->blocked))
			worst = episode;
	}
	return worst;
}

/* Up to a worker for each core, the pool starts one as soon as there is work. */
static int64_t workers_added(const struct observation *seen, const struct interval *first,
			     const struct interval *last)
{
	return last->counters.pool_workers -
	       MAX(first->counters.pool_workers, observation__cores(seen) / PERMILLE);
}

/* Without thread snapshots: work is still queued, second after second, as the pool grows. */
static void judge_by_counters(const struct observation *seen, const struct thresholds *limit,
			      struct finding *finding)
{
	const struct interval *first = NULL, *from = NULL, *to = NULL;
	int64_t spare_below = observation__cores(seen) / 2;

	vec_for_each(at, &seen->timeline.intervals) {
		int64_t cpu = amount__share(at->counters.cpu_ns, at->ns);

		if (at->counters.pool_queue <= 0 || at->counters.pool_workers < 0 || cpu < 0 ||
		    cpu >= spare_below) {
			first = NULL;
			continue;
		}
		first = first ?: at;
		if (at - first + 1 >= QUEUED_INTERVALS_NEEDED &&
		    workers_added(seen, first, at) >= limit->pool_growth) {
			from = first;
			to = at;
		}
	}
	if (!from)
		return;
	finding->time = from->start;
	finding__say(finding,
		     "%s work items wait for the pool, which grew from %" PRId64 " to %" PRId64
		     " workers with CPU to spare",
		     units__count(to->counters.pool_queue).text, from->counters.pool_workers,
		     to->counters.pool_workers);
	finding->severity = SEVERITY_CRITICAL;
	finding->advice = ADVICE_UNKNOWN_CALL;
	finding__number(finding, "workers_before", MEASURE_COUNT, from->counters.pool_workers);
	finding__number(finding, "workers", MEASURE_COUNT, to->counters.pool_workers);
	finding__number(finding, "queued", MEASURE_COUNT, to->counters.pool_queue);
}

/* One second is enough where next to nothing got done in it. */
static void judge_by_standstill(const struct observation *seen, struct finding *finding)
{
	const struct interval *second = observation__recent(seen, 0);
	const struct counters_event *counters = second ? &second->counters : NULL;
	int64_t cores = observation__cores(seen);

	if (!second || counters->pool_completed < 0 || counters->cpu_ns < 0 ||
	    counters->pool_workers < MAX(cores / PERMILLE, 1) || counters->pool_queue < 2 ||
	    counters->pool_queue / STANDSTILL_SECONDS < counters->pool_completed ||
	    amount__share(amount__known(counters->cpu_ns) + amount__known(counters->run_queue_ns),
			  second->ns) >= cores / 2)
		return;
	finding->time = second->start;
	finding__say(finding,
		     "%s work items wait for the pool, whose %" PRId64
		     " workers completed %s in %s with CPU to spare",
		     units__count(counters->pool_queue).text, counters->pool_workers,
		     units__count(counters->pool_completed).text, units__duration(second->ns).text);
	finding->severity = SEVERITY_CRITICAL;
	finding->advice = ADVICE_UNKNOWN_CALL;
	finding__number(finding, "window", MEASURE_NS, second->ns);
	finding__number(finding, "workers", MEASURE_COUNT, counters->pool_workers);
	finding__number(finding, "queued", MEASURE_COUNT, counters->pool_queue);
	finding__number(finding, "completed", MEASURE_COUNT, counters->pool_completed);
}

/* Says where most of @workers block. A full queue or pipe is the cause, and not the call. */
static void say_call(const struct tally *workers, struct finding *finding)
{
	struct tally_row top = tally__top(workers, BY_NAME_AND_METHOD);
	enum obstacle obstacle = obstacle__of(top.stack);

	if (*top.name)
		finding__say(finding, " in %s", top.name);
	finding__say_where(finding, *top.name ? ", called by" : " in", top.stack);
	finding->advice =
		"Make that call asynchronous and await it, all the way up. " ADVICE_UNTIL_THEN;
	if (obstacle >= OBSTACLE_FULL_QUEUE)
		finding__say(finding, ", waiting for %s", obstacle__words(obstacle));
	if (obstacle__is_output(obstacle)) {
		finding->advice = obstacle__advice(obstacle);
		if (tally__is_mostly_within(workers, top.stack))
			finding->explains |= KIND(LOCK_CONTENTION);
	}
	finding__text(finding, "blocking_call", *top.name ? top.name : NULL);
	finding__rank(finding, "seen blocked", MEASURE_COUNT, workers, BY_NAME_AND_METHOD);
}

/* A pool that has grown to fit its blocked workers starves again when the load next rises. */
static void judge_caught_up(const struct observation *seen, const struct thresholds *limit,
			    struct finding *finding)
{
	const struct threads *threads = &seen->threads;
	const struct pool_census *last = &threads->censuses.items[threads->censuses.count - 1];
	int64_t held_up = threads__usual(threads, offsetof(struct pool_census, held_up));

	if (held_up <
		    MAX((int64_t)HELD_UP_WORKERS_NEEDED * PERMILLE, observation__cores(seen) / 2) &&
	    threads__usual(threads, offsetof(struct pool_census, on_output)) < PERMILLE)
		return;
	finding->time = threads->first_snapshot;
	finding__say(finding, "%.1f pool workers on average are blocked",
		     (double)held_up / PERMILLE);
	finding__number(finding, "window", MEASURE_NS, last->time - threads->first_snapshot);
	say_call(&threads->held_up_workers, finding);
	finding__say(finding, "; the pool has %" PRId64, last->workers);
	finding__number(finding, "workers", MEASURE_COUNT, last->workers);
	finding__number(finding, "blocked", MEASURE_COUNT, amount__scale(held_up, PERMILLE, 1));
	finding__explain_held_calls(finding, seen, limit);
}

static void judge_by_snapshots(const struct observation *seen, const struct thresholds *limit,
			       struct finding *finding)
{
	struct episode episode = worst_episode(seen, limit);
	struct stretch busiest =
		timeline__worst(&seen->timeline, FLOW(counters.cpu_ns), TRIAGE_STRETCH_NS);
	int64_t cpu = stretch__share(&busiest, FLOW(counters.cpu_ns));

	if (!episode.first || cpu > observation__cores(seen) * 3 / 4)
		return;
	finding->time = episode.first->time;
	finding__say(finding, "%" PRId64 " of %" PRId64 " pool workers are blocked",
		     episode.last->blocked, episode.last->workers);
	say_call(&seen->threads.blocked_workers, finding);
	if (episode.last->workers > episode.workers_before)
		finding__say(finding, "; the pool grew from %" PRId64, episode.workers_before);
	finding->severity = SEVERITY_CRITICAL;
	finding->explains |= KIND(STALLED);
	finding__explain_held_calls(finding, seen, limit);

	finding__number(finding, "workers_before", MEASURE_COUNT, episode.workers_before);
	finding__number(finding, "workers", MEASURE_COUNT, episode.last->workers);
	finding__number(finding, "blocked", MEASURE_COUNT, episode.last->blocked);
	finding__number(finding, "queued", MEASURE_COUNT, seen->usage.pool_queue);
	finding__number(finding, "cpu", MEASURE_PERMILLE, cpu);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	if (seen->threads.censuses.count) {
		judge_by_snapshots(seen, limit, finding);
		if (!finding->summary)
			judge_caught_up(seen, limit, finding);
		return;
	}
	judge_by_counters(seen, limit, finding);
	if (!finding->summary)
		judge_by_standstill(seen, finding);
}

const struct rule threadpool_starvation_rule = { SUBJECT_THREADS | SUBJECT_USAGE, judge,
						 .can_spare = SUBJECT_THREADS };
