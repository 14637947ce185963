#include "user/capture/counters.h"

#include <stdio.h>

#include "base/clock.h"
#include "user/capture/lock_looks.h"
#include "user/capture/tracer.h"
#include "user/proc/request_count.h"
#include "user/proc/runtime_usage.h"
#include "user/proc/usage.h"

/* How long, for all processes together, a round of counters waits for collections to end. */
#define GC_WAIT_NS (50 * NS_PER_MS)

static bool wants_usage(const struct target *target)
{
	return (target->capture->options->interest.subjects | target->extra.subjects) &
	       SUBJECT_USAGE;
}

static void begin_usage(struct target *target)
{
	if (!wants_usage(target))
		return;
	target->usage = usage__new(target->pid);
	if (target->clr)
		target->runtime_usage = runtime_usage__new(
			target->clr, target->pid, target->capture->options->reads_event_counts);
}

void counters__begin(struct target *target)
{
	target->counted_at = clock__monotonic();
	begin_usage(target);
}

void counters__end(struct target *target)
{
	runtime_usage__free(target->runtime_usage);
	usage__free(target->usage);
	request_count__free(target->requests);
}

static void measure_host(struct capture *capture)
{
	int64_t now = clock__monotonic(), busy;

	/* The kernel counts in hundredths of a second, so a short look would be noise. */
	if (now - capture->host_busy_at < NS_PER_SEC / 4)
		return;
	busy = usage__host_busy_ns();
	capture->host_busy_cores = busy < 0 || !capture->host_busy_at
					   ? UNKNOWN
					   : (double)(busy - capture->host_busy_ns) /
						     (double)(now - capture->host_busy_at);
	capture->host_busy_ns = busy;
	capture->host_busy_at = now;
}

void counters__prepare(struct capture *capture)
{
	capture->counters_deadline = clock__monotonic() + GC_WAIT_NS;
	if ((capture->options->interest.subjects | capture->options->later_subjects) &
	    SUBJECT_USAGE)
		measure_host(capture);
	for_each_tracer(tracer, stream)
		if (tracer->second)
			tracer->second(capture);
}

/* Every member is a 64-bit count that only grows. */
static struct wire_totals take_change(struct target *target)
{
	const volatile __u64 *now = (const volatile __u64 *)&target->wire->totals;
	__u64 *before = (__u64 *)&target->counted;
	struct wire_totals change;

	for (size_t i = 0; i < sizeof(change) / sizeof(__u64); i++) {
		__u64 value = now[i];

		((__u64 *)&change)[i] = value - before[i];
		before[i] = value;
	}
	return change;
}

static void report_losses(const struct target *target, const struct tracer *tracer,
			  const struct wire_losses *losses)
{
	char stacks[64];

	if (losses->dropped)
		target__lost(target, tracer->what, (int64_t)losses->dropped, target->counted_at,
			     tracer->count ? "records came faster than clrbpf read them; totals "
					     "are still exact"
					   : "records came faster than clrbpf read them");
	if (losses->thinned)
		target__lost(target, tracer->what, (int64_t)losses->thinned, target->counted_at,
			     "thinned " LOST_ON_PURPOSE "; totals are still exact");
	if (losses->stackless) {
		snprintf(stacks, sizeof(stacks), "%s stacks", tracer->what);
		target__lost(target, stacks, (int64_t)losses->stackless, target->counted_at,
			     tracer->why_stackless ?: "left out " LOST_ON_PURPOSE);
	}
}

static void read_usage(struct target *target, int64_t now, struct counters_event *counters)
{
	const struct capture *capture = target->capture;
	const char *problem = NULL;

	usage__read(target->usage, counters);
	/* Workers are known by their names, which other runtimes and older NativeAOT do not give.
	 */
	if (target->runtime.flavor != RUNTIME_CORECLR && target->process->gc_mode == UNKNOWN)
		counters->pool_workers = UNKNOWN;
	if (capture->host_busy_cores >= 0)
		counters->host_busy_ns =
			(int64_t)(capture->host_busy_cores * (double)(now - target->counted_at));
	if (target->runtime_usage)
		problem = runtime_usage__read(target->runtime_usage, capture->counters_deadline,
					      counters);
	if (target->clr)
		request_count__read(target__requests(target), capture->counters_deadline, counters);
	if (problem)
		target__lost(target, "runtime counters", UNKNOWN, 0, problem);
}

void counters__send(struct target *target)
{
	struct event event = target__event(target, EVENT_COUNTERS, target->counted_at);
	struct wire_totals change = take_change(target);
	int64_t now = clock__monotonic();

	for_each_tracer(tracer, stream) {
		if (!(target->counted_subjects & tracer->subject))
			continue;
		report_losses(target, tracer, &change.losses[stream]);
		if (tracer->count)
			tracer->count(target, &change, &event.counters);
	}
	lock_looks__count(target, &event.counters);

	if (target->usage)
		read_usage(target, now, &event.counters);
	else
		begin_usage(target);

	event.counters.interval_ns = now - target->counted_at;
	neighbours__blame(&target->capture->neighbours, target->pid, &event.counters);
	target->counted_at = now;
	target->counted_subjects = target->live;
	target__send(target, &event);
}
