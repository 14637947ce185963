#include "user/capture/pause_estimate.h"

/* Each CPU has its own clock of throttled time, which stays at 0 where there is no quota. */
static int64_t throttled_part(const struct wire_thread_totals *begin,
			      const struct wire_thread_totals *end, int64_t waited_ns)
{
	if (begin->queue == end->queue)
		return MIN((int64_t)(end->throttle_clock - begin->throttle_clock), waited_ns);
	return waited_ns && (begin->throttle_clock || end->throttle_clock) ? UNKNOWN : 0;
}

void pause__estimate(struct pause_event *pause, const struct wire_gc_pause *record,
		     int64_t jiffy_ns)
{
	const struct wire_thread_totals *begin = &record->anatomy.edges[EDGE_BEGIN];
	const struct wire_thread_totals *suspended = &record->anatomy.edges[EDGE_SUSPENDED];
	const struct wire_thread_totals *end = &record->anatomy.edges[EDGE_END];
	int64_t suspending_ns = (int64_t)(record->suspension.stopped - record->suspension.began);
	int64_t collecting_ns = (int64_t)(record->header.time - record->suspension.stopped);
	int64_t waited_first =
		MIN((int64_t)(suspended->run_queue_ns - begin->run_queue_ns), suspending_ns);
	int64_t waited_then =
		MIN((int64_t)(end->run_queue_ns - suspended->run_queue_ns), collecting_ns);
	int64_t ran_ns = (int64_t)(end->cpu_ns - suspended->cpu_ns) + jiffy_ns;

	pause->estimated = true;
	pause->pause_ns = suspending_ns + collecting_ns;
	pause->suspend_ns = suspending_ns - waited_first;
	pause->suspend_cpu_wait_ns = waited_first;
	pause->throttled_ns = throttled_part(begin, end, waited_first + waited_then);
	pause->cpu_wait_ns = waited_first + waited_then - MAX(pause->throttled_ns, 0);
	pause->other_ns =
		end->sleeps == suspended->sleeps ? 0 : MAX(collecting_ns - waited_then - ran_ns, 0);
	pause->work_ns = collecting_ns - waited_then - pause->other_ns;
	pause->fault_ns = end->faults == suspended->faults ? 0 : UNKNOWN;
}
