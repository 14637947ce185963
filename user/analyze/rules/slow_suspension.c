/* One thread is slow to stop for a GC, and all the others wait for it. */
#include <inttypes.h>

#include "user/analyze/rules/rule.h"

/* On a busy host, now and then a thread is a little late in a page fault or a system call. */
static bool is_more_than_chance(const struct gc_observation *gc, const struct thresholds *limit)
{
	int64_t slowest_ns = gc->slowest_suspension.ns;
	int64_t late_ns = gc->parts.pause_ns ? gc->late_threads.total : gc->suspend_ns;

	return severity__of(slowest_ns, limit->suspend_ns) == SEVERITY_CRITICAL ||
	       (late_ns / 2 >= slowest_ns && late_ns > gc->pause_ns / 4);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	const struct worst_pause *slowest = &seen->gc.slowest_suspension;
	struct tally_row late = tally__top(&seen->gc.late_threads, BY_NAME_AND_METHOD);
	const struct observed_thread *thread = threads__find(&seen->threads, late.id);
	int64_t own_ns = seen->gc.suspend_ns - seen->gc.parts.suspend_cpu_wait_ns;

	if (slowest->ns <= limit->suspend_ns || !is_more_than_chance(&seen->gc, limit))
		return;
	finding__period(finding, seen, FLOW(counters.gc_pause_ns));
	finding->time = slowest->time;
	finding->weight = slowest->ns;
	finding__say(finding, "threads took up to %s to stop for a GC",
		     units__duration(slowest->ns).text);
	if (late.id >= 0) {
		finding__say(finding, "; the last was thread %" PRId64, late.id);
		finding__say_where(finding, ", in", late.stack);
	}
	if (own_ns > seen->gc.pause_ns / 4)
		finding->severity = severity__of(slowest->ns, limit->suspend_ns);
	finding->advice =
		"The runtime cannot stop a thread in that code. Look for a P/Invoke marked "
		"SuppressGCTransition that runs long, or for one call that copies or "
		"clears a huge array, and split it.";
	if (own_ns > seen->gc.pause_ns / 2)
		finding->explains |= KIND(GC_PRESSURE);
	if (tally__is_mostly_within(&seen->cpu, late.stack))
		finding->explains |= KIND(CPU_HOTSPOT);

	finding__number(finding, "longest_suspension", MEASURE_NS, slowest->ns);
	finding__number(finding, "suspending", MEASURE_NS, seen->gc.suspend_ns);
	finding__number(finding, "pauses", MEASURE_NS, seen->gc.pause_ns);
	finding__number(finding, "late_tid", MEASURE_ID, late.id);
	finding__text(finding, "late_thread", thread ? thread->name : NULL);
	finding__rank(finding, "kept waiting", MEASURE_NS, &seen->gc.late_threads, BY_METHOD);
}

const struct rule slow_suspension_rule = { SUBJECT_GC, judge, .by_period = true };
