/* A cgroup's CPU quota holds the process back. */
#include <inttypes.h>

#include "user/analyze/rules/rule.h"

/* Server GC runs a thread for each heap at once, which spends a period's quota in a fraction. */
static bool has_too_many_heaps(const struct observation *seen)
{
	int64_t quota = seen->usage.cpu_limit_millicores;

	return quota > 0 && seen->gc.latest.heaps > (quota - 1) / PERMILLE + 1;
}

/* Counters are the cgroup's: an idle process beside a busy one is not held back itself. */
static int64_t held_back_share(const struct stretch *period)
{
	int64_t throttled = stretch__share(period, FLOW(counters.throttled_ns));
	int64_t wanted = stretch__share(period, FLOW(counters.run_queue_ns)) +
			 stretch__share(period, FLOW(counters.cpu_ns));

	return wanted < throttled / 20 ? 0 : throttled;
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch period = finding__period(finding, seen, FLOW(counters.throttled_ns));
	const struct pause_event *parts = &seen->gc.parts;
	int64_t share = held_back_share(&period), quota = seen->usage.cpu_limit_millicores;
	bool stretches_pauses = pauses__owed_to(seen, parts->throttled_ns);

	if (share <= limit->throttled_share &&
	    !(stretches_pauses && seen->gc.longest.ns > limit->pause_ns))
		return;
	finding__say(finding, "a CPU quota");
	if (quota > 0)
		finding__say(finding, " of %g cores", (double)quota / PERMILLE);
	finding__say(finding, " held it back for %s in %s",
		     units__duration(period.sum.counters.throttled_ns).text,
		     units__duration(period.sum.ns).text);
	if (stretches_pauses)
		finding__say(finding, ", and made up %s of its GC pauses",
			     PERCENT(amount__share(parts->throttled_ns, parts->pause_ns)));
	finding__say_where(finding, "; most of its CPU goes to",
			   tally__top(&seen->cpu, BY_METHOD).stack);
	finding->severity = severity__of(share, limit->throttled_share);
	finding->advice = "Raise or remove the CPU limit, which may be that of a parent cgroup, or "
			  "use less CPU in the methods listed.";
	if (has_too_many_heaps(seen)) {
		finding__say(finding, "; it has %" PRId64 " GC heaps", seen->gc.latest.heaps);
		finding->advice =
			"The GC has more heaps than the quota has cores, and spends it in a "
			"burst. Lower DOTNET_GCHeapCount to match, or raise the CPU limit.";
	}
	finding->explains = KIND(CPU_STARVED) | KIND(CPU_HOTSPOT);
	/* A holder that is held back keeps its waiters waiting, but for no longer than that. */
	if (period.sum.counters.lock_wait_ns > 0 &&
	    period.sum.counters.lock_wait_ns / 2 < period.sum.counters.run_queue_ns)
		finding->explains |= KIND(LOCK_CONTENTION);
	if (stretches_pauses || !parts->pause_ns)
		finding->explains |= KIND(GC_PRESSURE);
	if (!parts->pause_ns)
		finding->explains |= KIND(SLOW_SUSPENSION);

	finding__number(finding, "throttled", MEASURE_NS, period.sum.counters.throttled_ns);
	finding__number(finding, "throttled_periods", MEASURE_COUNT,
			period.sum.counters.throttled_periods);
	finding__number(finding, "cpu", MEASURE_PERMILLE,
			stretch__share(&period, FLOW(counters.cpu_ns)));
	finding__number(finding, "cpu_limit", MEASURE_PERMILLE, quota);
	finding__number(finding, "heaps", MEASURE_COUNT, seen->gc.latest.heaps);
	finding__text(finding, "cgroup", seen->process->cgroup);
	finding__pause_parts(finding, seen);
	finding__rank(finding, "on a CPU", MEASURE_NS, &seen->cpu, BY_METHOD);
}

const struct rule cpu_throttled_rule = { SUBJECT_USAGE, judge, .by_period = true };
