/* Code keeps calling GC.Collect. */
#include "user/analyze/rules/rule.h"

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.induced_gcs));
	int64_t count = period.sum.events.induced_gcs;

	if (!count || count < limit->induced_gcs)
		return;
	finding__say(finding, "GC.Collect was called %s times in %s", units__count(count).text,
		     units__duration(period.sum.ns).text);
	finding__say_where(finding, ", by", tally__top(&seen->gc.induced, BY_METHOD).stack);
	finding->advice = "Remove the call. It stops every thread for a collection that the GC did "
			  "not need, and promotes young objects early.";
	if (seen->gc.induced_pause_ns > seen->gc.pause_ns / 2)
		finding->explains |= KIND(GC_PRESSURE);
	if (tally__is_mostly_within(&seen->cpu, finding->stack))
		finding->explains |= KIND(CPU_HOTSPOT);

	finding__number(finding, "induced_gcs", MEASURE_COUNT, count);
	finding__number(finding, "gcs", MEASURE_COUNT, counters__gcs(&period.sum.counters));
	finding__number(finding, "induced_pause", MEASURE_NS, seen->gc.induced_pause_ns);
	finding__number(finding, "paused", MEASURE_PERMILLE,
			stretch__share(&period, FLOW(counters.gc_pause_ns)));
	finding__rank(finding, "calls", MEASURE_COUNT, &seen->gc.induced, BY_METHOD);
}

const struct rule induced_gc_rule = { SUBJECT_GC, judge, .by_period = true };
