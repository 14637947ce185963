/* The app stands still for the GC too often, or once for too long. */
#include "user/analyze/rules/load.h"

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(counters.gc_pause_ns));
	struct tally_row top = tally__top(&seen->allocations, BY_NAME_AND_METHOD);
	const struct worst_pause *longest = &seen->gc.longest;
	int64_t share = stretch__share(&period, FLOW(counters.gc_pause_ns));
	/* What the pauses spent waiting for a CPU is not the GC's doing. */
	int64_t own = PERMILLE -
		      MAX(amount__share(seen->gc.parts.cpu_wait_ns, seen->gc.parts.pause_ns), 0);
	bool is_frequent = amount__scale(share, PERMILLE, own) > limit->pause_share;

	if (is_frequent) {
		finding__say(finding, "paused for GC %s of the time, for up to %s", PERCENT(share),
			     units__duration(longest->ns).text);
	} else if (amount__scale(longest->ns, PERMILLE, own) > limit->pause_ns) {
		finding__say(finding, "paused for %s by one GC", units__duration(longest->ns).text);
		finding->time = longest->time;
	} else {
		return;
	}
	/* How much is allocated decides how often it collects, and not how long one pause is. */
	if (is_frequent && *top.name &&
	    tally__under(&seen->allocations, stack__app_frame(top.stack)) >
		    seen->allocations.total / 4) {
		finding__say(finding, "; %s is allocated most", top.name);
		finding__say_where(finding, ", by", top.stack);
	} else {
		finding__say(finding, "; which code is the cause is not known");
	}
	finding->severity =
		MAX(severity__of(amount__scale(share, PERMILLE, own), limit->pause_share),
		    severity__of(amount__scale(longest->ns, PERMILLE, own), limit->pause_ns));
	finding->advice = "Allocate less in the methods listed, and keep less of it alive: a pause "
			  "grows with what survives. Reuse buffers, and stream instead of building "
			  "whole results.";
	if (!finding->stack)
		finding->advice =
			"A pause grows with what survives: 'clrbpf heap' shows what is "
			"kept, 'clrbpf alloc' what is allocated, and 'clrbpf gc --explain' "
			"where the pauses go.";
	finding__explain_allocating(finding, seen, &seen->allocations);

	finding__number(finding, "paused", MEASURE_PERMILLE, share);
	finding__number(finding, "gcs", MEASURE_COUNT, counters__gcs(&period.sum.counters));
	finding__number(finding, "longest_pause", MEASURE_NS, longest->ns);
	finding__number(finding, "longest_pause_generation", MEASURE_ID, longest->generation);
	finding__text(finding, "longest_pause_reason",
		      enum__name(gc_reason_names, longest->reason));
	finding__number(finding, "allocated", MEASURE_BYTES,
			counters__allocated(&period.sum.counters,
					    period.sum.events.gc_allocated_bytes ?: UNKNOWN));
	finding__number(finding, "promoted", MEASURE_BYTES, seen->gc.promoted_bytes);
	finding__number(finding, "heap", MEASURE_BYTES, seen->gc.latest.heap_after_bytes);
	finding__pause_parts(finding, seen);
	finding__rank(finding, "allocated", MEASURE_BYTES, &seen->allocations, BY_NAME_AND_METHOD);
}

const struct rule gc_pressure_rule = { SUBJECT_GC, judge, .by_period = true };
