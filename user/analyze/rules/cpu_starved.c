/* Another process has the CPUs that this one is waiting for. */
#include <inttypes.h>

#include "user/analyze/rules/rule.h"

/* Threads of one process also queue behind each other, which no neighbour is to blame for. */
static bool work_is_starved(const struct stretch *worst, const struct thresholds *limit)
{
	const struct counters_event *sum = &worst->sum.counters;

	return stretch__share(worst, FLOW(counters.run_queue_ns)) > limit->starved_share &&
	       sum->run_queue_ns > sum->cpu_ns / 2 && sum->neighbour_ns > sum->cpu_ns / 2 &&
	       stretch__sustains(worst, FLOW(counters.neighbour_ns), NS_PER_SEC / 3);
}

static bool pauses_are_starved(const struct observation *seen, const struct thresholds *limit)
{
	struct stretch worst =
		timeline__worst(&seen->timeline, FLOW(counters.gc_pause_ns), TRIAGE_STRETCH_NS);

	return pauses__owed_to(seen, seen->gc.parts.cpu_wait_ns) &&
	       seen->gc.neighbours.total > seen->gc.parts.cpu_wait_ns / 5 &&
	       (stretch__share(&worst, FLOW(counters.gc_pause_ns)) > limit->pause_share ||
		seen->gc.longest.ns > limit->pause_ns);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stretch worst = finding__worst(finding, seen, FLOW(counters.run_queue_ns));
	int64_t waiting = stretch__share(&worst, FLOW(counters.run_queue_ns));
	bool in_pauses = pauses_are_starved(seen, limit);
	const struct tally *neighbours = in_pauses ? &seen->gc.neighbours : &seen->neighbours;
	struct tally_row neighbour = tally__top(neighbours, BY_NAME);

	if (!in_pauses && !work_is_starved(&worst, limit))
		return;
	if (in_pauses)
		finding__say(finding, "%s of its GC pauses was spent waiting for a CPU",
			     PERCENT(amount__share(seen->gc.parts.cpu_wait_ns,
						   seen->gc.parts.pause_ns)));
	else
		finding__say(finding, "its threads waited %s for a CPU in %s",
			     units__duration(worst.sum.counters.run_queue_ns).text,
			     units__duration(worst.sum.ns).text);
	finding__say(finding, " that %s (pid %" PRId64 ") had", neighbour.name, neighbour.id);
	finding__blame(finding, tally__top(&seen->cpu, BY_METHOD).stack);
	finding->severity = severity__of(waiting, limit->starved_share);
	finding->advice =
		"Limit or move that process, or give this one more CPU weight (a larger CPU "
		"request) or CPUs of its own.";
	finding->explains = KIND(CPU_HOTSPOT) | (in_pauses ? KIND(GC_PRESSURE) : 0);
	if (!seen->gc.parts.pause_ns)
		finding->explains |= KIND(GC_PRESSURE) | KIND(SLOW_SUSPENSION);

	finding__text(finding, "neighbour", neighbour.name);
	finding__number(finding, "neighbour_pid", MEASURE_ID, neighbour.id);
	finding__number(finding, "cpu_wait", MEASURE_NS, worst.sum.counters.run_queue_ns);
	finding__number(finding, "cpu", MEASURE_PERMILLE,
			stretch__share(&worst, FLOW(counters.cpu_ns)));
	finding__pause_parts(finding, seen);
	finding__rank(finding, "had the CPU", MEASURE_NS, neighbours, BY_NAME);
}

const struct rule cpu_starved_rule = { SUBJECT_USAGE, judge };
