#include "base/clock.h"
#include "clr/runtime.h"
#include "user/capture/tracer.h"

#define START_UP_NS (2 * NS_PER_SEC)
#define RELIST_INTERVAL_NS (100 * NS_PER_MS)
#define FIRST_VERSION_WITH_LOCK_TYPE 9

static bool has_managed_locks(const struct target *target)
{
	return target->runtime.image->sites.has_managed_waits;
}

/* The runtime counts waits for a Lock, but tells of them only from managed code. */
static bool has_untimed_locks(const struct target *target)
{
	return !has_managed_locks(target) && target->clr &&
	       target->clr->image.version >= FIRST_VERSION_WITH_LOCK_TYPE;
}

static void plan_locks(struct probe_plan *plan)
{
	if (has_managed_locks(plan->target)) {
		probe_plan__add(plan, USDT_WAIT_BEGINS, PROBE_WAIT_BEGINS);
		probe_plan__add(plan, USDT_WAIT_ENDS, PROBE_WAIT_ENDS);
		return;
	}
	plan->needs = (struct switch_needs){ KEYWORD_CONTENTION, LEVEL_INFORMATION };
	if (probe_plan__has(plan, "ContentionStart_V2"))
		probe_plan__add(plan, "ContentionStart_V2", PROBE_CONTENTION_START_OWNED);
	probe_plan__add(plan, "ContentionStart_V1", PROBE_CONTENTION_START);
	probe_plan__add(plan, "ContentionStop_V1", PROBE_CONTENTION_STOP);
}

static void locks_turned(struct target *target, bool on)
{
	if (on && has_managed_locks(target))
		managed_locks__locate(target);
	if (on && (has_managed_locks(target) || has_untimed_locks(target)))
		managed_locks__begin(target);
}

/* A process that is traced from its start gets its locks later, and may not live for a second. */
static void poll_locks(struct capture *capture)
{
	int64_t now = clock__monotonic();

	if (now - capture->last_found_at >= START_UP_NS)
		return;
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if ((target->live & SUBJECT_LOCKS) && has_managed_locks(target) &&
		    now - target->found_at < START_UP_NS)
			managed_locks__locate(target);
}

static void on_lock_record(struct target *target, const struct wire_header *header)
{
	const struct wire_lock *record = (const void *)header;
	struct event event = target__event_of(target, EVENT_LOCK, header);

	if (has_managed_locks(target))
		managed_locks__locate(target);
	event.lock.wait_ns = (int64_t)(header->time - record->began);
	event.lock.owner_tid =
		thread_ids__outside(&target->thread_ids, target->process, record->owner,
				    clock__monotonic() - RELIST_INTERVAL_NS);
	event.lock.lock_id = record->lock_id ? (int64_t)(record->lock_id & INT64_MAX) : UNKNOWN;
	event.time -= event.lock.wait_ns;
	target__send(target, &event);
}

static void count_locks(struct target *target, const struct wire_totals *change,
			struct counters_event *counters)
{
	int64_t reported = (int64_t)change->lock_count;

	counters->lock_untimed_count =
		has_untimed_locks(target) ? managed_locks__count_untimed(target) : 0;
	counters->lock_count = has_managed_locks(target)
				       ? managed_locks__count(target, change->lock_count)
				       : reported + MAX(counters->lock_untimed_count, 0);
	counters->lock_wait_ns = (int64_t)change->lock_wait_ns;
}

const struct tracer lock_tracer = {
	.subject = SUBJECT_LOCKS,
	.what = "locks",
	.uprobe = "on_lock",
	.plan = plan_locks,
	.turned = locks_turned,
	.record = on_lock_record,
	.poll = poll_locks,
	.count = count_locks,
};
