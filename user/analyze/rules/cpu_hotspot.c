/* One method keeps a core busy. */
#include "user/analyze/rules/load.h"

#define LINES_NAMED 3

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

static bool is_hot(const struct hot_method *hot, const struct observation *seen,
		   const struct stretch *period, const struct thresholds *limit)
{
	int64_t all_ns = seen->cpu.total + seen->gc_cpu_ns;
	int64_t waiting = MAX(stretch__share(period, FLOW(counters.run_queue_ns)), 0);

	/* On a large host, a method with a small part of a busy service has a core too. */
	if (!hot->stack || hot->samples.total < all_ns / 4)
		return false;
	/* On a crowded host, one that has most of the process's CPU would take a core if it could.
	 */
	return hot->load >= limit->hotspot_share ||
	       (hot->samples.total > all_ns / 2 &&
		hot->load + MIN(hot->load, waiting / 2) >= limit->hotspot_share);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.sampled_ns));
	struct hot_method hot = hot_method__find(seen);

	if (is_hot(&hot, seen, &period, limit)) {
		finding->weight = hot.load;
		finding__say(finding, "%s of a core", PERCENT(hot.load));
		finding__say_where(finding, " goes to", hot.stack);
		say_lines(finding, &hot);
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
