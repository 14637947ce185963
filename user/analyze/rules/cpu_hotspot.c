/* One method keeps a core busy. */
#include "user/analyze/rules/load.h"

#define LINES_NAMED 3
#define FEWEST_SIGHTINGS 5
/* With less of it for each work item, a method is busy because there is much to do. */
#define BRIEF_WORK_NS (100 * NS_PER_US)
/* One work item can serve many requests. Then the measure is the time that their answers take. */
#define BRIEF_WORK_SENDS 8

/* A lambda shares its line with the method that holds it. */
static void say_lines(struct finding *finding, const struct hot_method *hot)
{
	struct tally_row rows[LINES_NAMED];
	struct tally lines = { 0 };
	size_t count;

	tally_for_each(struct tally_entry, entry, &hot->samples) {
		const struct location *location = stack__app_location(entry->key.stack);

		if (location)
			tally__note(&lines, location__spell(location).text, UNKNOWN, NULL,
				    entry->weight);
	}
	count = tally__rank(&lines, BY_NAME, NULL, rows, ARRAY_SIZE(rows));
	for (size_t i = 0; i < count && rows[i].weight >= hot->samples.total / 10; i++)
		finding__say(finding, "%s %s%s at %s", i ? "," : ":",
			     PERCENT(amount__share(rows[i].weight, hot->samples.total)),
			     i ? "" : " of it", rows[i].name);
	tally__free(&lines);
}

/* In optimized code a line can be one off, and then this tells which statement is meant. */
static void say_callee(struct finding *finding, const struct hot_method *hot)
{
	const struct frame *method = stack__app_frame(hot->stack), *callee = NULL;

	for (size_t i = 0; hot->stack->frames[i] != method; i++)
		if (hot->stack->frames[i]->kind == FRAME_MANAGED)
			callee = hot->stack->frames[i];
	if (callee && tally__is_mostly_under(&hot->samples, callee))
		finding__say(finding, "; most is in its call to %s", callee->name);
}

static bool is_hot(const struct hot_method *hot, const struct stretch *period,
		   const struct thresholds *limit)
{
	int64_t waiting = MAX(stretch__share(period, FLOW(counters.run_queue_ns)), 0);

	/* On a large host, a method with a small part of a busy service has a core too. */
	if (!hot->stack || hot->share < PERMILLE / 4)
		return false;
	/* On a crowded host, one that has much of the process's CPU would take a core if it could.
	 */
	return hot->load >= limit->hotspot_share ||
	       (hot->share > PERMILLE / 5 * 2 &&
		hot->load + MIN(hot->load, waiting / 2) >= limit->hotspot_share);
}

static bool runs_in_the_pool(const struct stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (strstr(stack->frames[i]->name, "WorkerThread.WorkerThreadStart"))
			return true;
	return false;
}

/* A thread that does next to nothing else, such as a worker in an endless loop; or UNKNOWN. */
static int64_t filled_thread(const struct hot_method *hot, const struct observation *seen)
{
	const char *method = stack__app_frame(hot->stack)->name;
	struct tally_row most = { 0 };
	int64_t all_ns = 0;

	tally__rank(&seen->thread_cpu, BY_NAME, method, &most, 1);
	tally_for_each(struct tally_entry, entry, &seen->thread_cpu)
		amount__add(&all_ns, entry->key.id == most.id ? entry->weight : 0);
	return most.weight > all_ns - all_ns / 10 ? most.id : UNKNOWN;
}

/* However little of a core a crowded host leaves to such a thread, it would take a whole one. */
static bool never_sleeps(const struct hot_method *hot, const struct observation *seen,
			 const struct stretch *period, const struct thresholds *limit)
{
	int64_t tid = hot->stack && hot->share >= PERMILLE / 4 ? filled_thread(hot, seen) : UNKNOWN;
	const struct tally_entry *sightings =
		tally__find(&seen->runnable, (struct tally_key){ .name = "", .id = tid });
	int64_t waiting = MAX(stretch__share(period, FLOW(counters.run_queue_ns)), 0);

	return tid >= 0 && sightings &&
	       sightings->weight >= MAX((int64_t)period->count - 1, FEWEST_SIGHTINGS) &&
	       MIN(hot->load + waiting, PERMILLE) >= limit->hotspot_share;
}

static bool is_only_load(const struct hot_method *hot, const struct observation *seen,
			 const struct stretch *period)
{
	bool is_brief = hot->samples.total / BRIEF_WORK_NS < period->sum.counters.pool_completed ||
			hot->samples.total / BRIEF_WORK_SENDS < hot->transfer_ns;

	return is_brief && runs_in_the_pool(hot->stack) && filled_thread(hot, seen) == UNKNOWN;
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.sampled_ns));
	struct hot_method hot = hot_method__find(seen);
	bool hot_enough = is_hot(&hot, &period, limit) || never_sleeps(&hot, seen, &period, limit);

	if (hot_enough && is_only_load(&hot, seen, &period)) {
		finding->note =
			xasprintf("spends %s of a core in %s, a little for each of many requests",
				  PERCENT(hot.load), stack__app_frame(hot.stack)->name);
	} else if (hot_enough) {
		finding->weight = hot.load;
		finding__say(finding, "%s of a core", PERCENT(hot.load));
		finding__say_where(finding, " goes to", hot.stack);
		say_lines(finding, &hot);
		say_callee(finding, &hot);
		if (hot.load < limit->hotspot_share)
			finding__say(finding, "; it waits for a CPU, and would take more");
		finding->advice =
			"Unless it is meant to compute, look there for a loop that spins or an "
			"input that has grown. 'clrbpf profile' shows all that it calls.";
		if (hot_method__outweighs(&hot, seen, &seen->large_allocations))
			finding->explains |= KIND(LOH_CHURN);
		if (hot_method__outweighs(&hot, seen, &seen->allocations))
			finding->explains |= KIND(GC_PRESSURE);
		finding__number(finding, "method_cpu", MEASURE_PERMILLE, hot.load);
		finding__number(finding, "cpu", MEASURE_PERMILLE,
				stretch__share(&period, FLOW(events.sampled_ns)));
		finding__rank(finding, "on a CPU", MEASURE_NS, &seen->cpu, BY_LINE);
	}
	hot_method__free(&hot);
}

const struct rule cpu_hotspot_rule = { SUBJECT_CPU, judge, .by_period = true };
