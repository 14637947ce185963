/* Short-lived large objects force collections of the whole heap. */
#include "user/analyze/rules/load.h"

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(events.loh_gcs));
	struct tally_row top = tally__top(&seen->large_allocations, BY_NAME_AND_METHOD);
	int64_t count = period.sum.events.loh_gcs;

	if (!count || count < limit->loh_gcs)
		return;
	finding__say(finding, "large allocations triggered %s gen2 GCs in %s",
		     units__count(count).text, units__duration(period.sum.ns).text);
	if (*top.name) {
		finding__say(finding, ", mostly of %s", top.name);
		finding__say_where(finding, " by", top.stack);
	}
	finding->advice = "Objects of 85,000 bytes or more are freed only by a gen2 GC. Rent them "
			  "from ArrayPool<T>, or work in smaller pieces.";
	finding__number(finding, "loh_gcs", MEASURE_COUNT, count);
	finding__number(finding, "gcs", MEASURE_COUNT, counters__gcs(&period.sum.counters));
	finding__number(finding, "loh_pause", MEASURE_NS, seen->gc.loh_pause_ns);
	finding__number(finding, "paused", MEASURE_PERMILLE,
			stretch__share(&period, FLOW(counters.gc_pause_ns)));
	finding__text(finding, "type", *top.name ? top.name : NULL);
	finding__rank(finding, "large allocations", MEASURE_BYTES, &seen->large_allocations,
		      BY_NAME_AND_METHOD);
	if (seen->gc.loh_pause_ns > seen->gc.pause_ns / 2)
		finding->explains |= KIND(GC_PRESSURE);
	finding__explain_allocating(finding, seen, &seen->large_allocations);
}

const struct rule loh_churn_rule = { SUBJECT_GC, judge, .by_period = true };
