#include "user/capture/managed_locks.h"

#include <errno.h>

#include "clr/library/locks.h"
#include "clr/runtime.h"
#include "user/capture/state.h"

/* Returns NULL, or why it could not. */
static const char *read_total(struct target *target)
{
	int err = clr_runtime__open(target->clr, CLR_HEAP);
	struct clr_query query;
	int64_t total = 0; /* of a runtime that is still starting */

	if (err && err != -EAGAIN)
		return clr_runtime__explain(target->clr, CLR_HEAP, err);
	if (target->is_still && target->locks.reported != UNKNOWN)
		return NULL;
	if (!err) {
		query = clr_query__over(&target->clr->types);
		total = locks__contention_count(&query);
		if (query.peek.failed || total < 0)
			return clr_runtime__exists(target->clr)
				       ? "its class library has no such count"
				       : "it has ended";
	}
	target->locks.latest = total;
	return NULL;
}

static void locate_owners(struct wire_lock_layout *layout, struct clr_runtime *runtime)
{
	struct clr_query query = clr_query__over(&runtime->types);
	uint64_t dispenser;

	if (clr_runtime__open(runtime, CLR_THREADS))
		return;
	dispenser = peek__u64(&query.peek, runtime->layout.thread_ids);
	layout->thread_os_id = (uint32_t)runtime->layout.thread_tid;
	layout->threads_by_id = dispenser ? dispenser + runtime->layout.threads_by_id : 0;
	layout->lock_owner = locks__owner_offset(&query);
}

void managed_locks__locate(struct target *target)
{
	struct wire_lock_layout *layout = &target->wire->lock_layout;
	struct clr_query query;

	if (layout->wait_count || clr_runtime__open(target->clr, CLR_HEAP))
		return;
	locate_owners(layout, target->clr);
	query = clr_query__over(&target->clr->types);
	layout->wait_count = locks__contention_count_address(&query);
	/* The kernel's readings begin only now, so this one has to cover the waits before. */
	if (layout->wait_count && read_total(target))
		layout->wait_count = 0;
}

void managed_locks__begin(struct target *target)
{
	target->locks.reported = read_total(target) ? UNKNOWN : target->locks.latest;
}

/* The waits since the last report, unless there was a @problem in reading the total. */
static int64_t report(struct target *target, const char *problem)
{
	struct lock_totals *totals = &target->locks;
	int64_t before = totals->reported;
	char *reason;

	totals->reported = problem ? UNKNOWN : totals->latest;
	totals->was_rising = totals->latest > before;
	if (problem && !totals->is_failure_reported) {
		totals->is_failure_reported = true;
		reason = xasprintf("cannot read the runtime's count of lock waits: %s", problem);
		target__lost(target, "lock count", UNKNOWN, target->counted_at, reason);
		free(reason);
	}
	return problem || before == UNKNOWN || totals->latest < before ? UNKNOWN
								       : totals->latest - before;
}

int64_t managed_locks__count(struct target *target, uint64_t sleeps)
{
	const struct wire_target *wire = target->wire;
	struct lock_totals *totals = &target->locks;
	const char *problem;

	managed_locks__locate(target);
	problem = read_total(target);
	if (problem && !clr_runtime__exists(target->clr) &&
	    (wire->lock_layout.wait_count || !sleeps)) {
		totals->latest = MAX(totals->latest, (int64_t)wire->runtime_lock_count);
		problem = NULL;
	}
	return report(target, problem);
}

int64_t managed_locks__count_untimed(struct target *target)
{
	const char *problem = read_total(target);

	/* Every exit takes the last interval's count with it, which matters only amid such waits.
	 */
	if (problem && !clr_runtime__exists(target->clr) && !target->locks.was_rising)
		return UNKNOWN;
	return report(target, problem);
}
