#include "base/clock.h"
#include "user/capture/alloc_shares.h"
#include "user/capture/tracer.h"

#define SAMPLED_EVENT "AllocationSampled"

static bool is_randomized(const struct target *target)
{
	return target->capture->options->randomizes_alloc &&
	       usdt_sites__find(&target->runtime.image->sites, SAMPLED_EVENT);
}

static void plan_alloc(struct probe_plan *plan)
{
	if (is_randomized(plan->target)) {
		plan->needs =
			(struct switch_needs){ KEYWORD_ALLOCATION_SAMPLING, LEVEL_INFORMATION };
		probe_plan__add(plan, SAMPLED_EVENT, PROBE_ALLOCATION_SAMPLED);
		return;
	}
	probe_plan__enable_gc(plan, true);
	probe_plan__add(plan, "GCAllocationTick_V4", PROBE_ALLOCATION_TICK);
}

static void end_wait(struct target *target, const char *reason)
{
	if (target->awaits_allocation_since)
		target__lost(target, "alloc", UNKNOWN, target->awaits_allocation_since, reason);
	target->awaits_allocation_since = 0;
}

/* What the kernel was saving up for the next sample. */
static void send_remainder(struct target *target)
{
	for (size_t heap = 0; heap < ARRAY_SIZE(target->wire->unsampled_bytes); heap++) {
		struct event event = target__event(target, EVENT_ALLOC, clock__monotonic());

		event.alloc.heap = (int64_t)heap;
		event.alloc.bytes = (int64_t)__atomic_exchange_n(
			&target->wire->unsampled_bytes[heap], 0, __ATOMIC_RELAXED);
		if (event.alloc.bytes)
			target__send(target, &event);
	}
}

static void forget_shares(struct target *target)
{
	alloc_shares__free(target->alloc_shares);
	target->alloc_shares = NULL;
}

static void end_shares(struct target *target)
{
	if (target->alloc_shares)
		alloc_shares__send_all(target->alloc_shares);
	forget_shares(target);
}

static void review_shares(struct target *target, const struct wire_totals *change UNUSED,
			  struct counters_event *counters UNUSED)
{
	if (!target->alloc_shares)
		return;
	if (!target__has_stream(target, STREAM_ALLOC) ||
	    alloc_shares__is_worn(target->alloc_shares))
		end_shares(target);
	else
		alloc_shares__send_overdue(target->alloc_shares);
}

static void alloc_turned(struct target *target, bool on)
{
	bool is_on_from_start =
		is_randomized(target) || target__gc_started_with(target, STREAM_ALLOC);

	if (on) {
		target->awaits_allocation_since = is_on_from_start ? 0 : clock__monotonic();
		return;
	}
	end_wait(target, "the runtime reports allocation only from its next GC on, and none was "
			 "reported");
	end_shares(target);
	send_remainder(target);
}

static void on_sample(struct target *target, const struct wire_header *header)
{
	const struct wire_alloc *record = (const void *)header;
	struct event event = target__event_of(target, EVENT_ALLOC, header);

	end_wait(target, "the runtime reports allocation only from its next GC on");
	event.alloc = (struct alloc_event){
		.type = RECORD_TEXT(record->type),
		.heap = (int64_t)record->heap,
		.bytes = (int64_t)(record->bytes & INT64_MAX),
		.object_bytes = (int64_t)(record->object_bytes & INT64_MAX),
		.randomized = is_randomized(target),
	};
	if (record->type_id && target->alloc_shares)
		alloc_shares__correct(target->alloc_shares, record->type_id, &event);
	target__send(target, &event);
}

static void on_alloc_record(struct target *target, const struct wire_header *header)
{
	if (header->type == RECORD_ALLOC) {
		on_sample(target, header);
		return;
	}
	target->alloc_shares = target->alloc_shares ?: alloc_shares__new(target);
	if (target->alloc_shares)
		alloc_shares__take_census(target->alloc_shares, (const void *)header);
}

const struct tracer alloc_tracer = {
	.subject = SUBJECT_ALLOC,
	.what = "alloc",
	.uprobe = "on_allocation",
	.plan = plan_alloc,
	.turned = alloc_turned,
	.record = on_alloc_record,
	.count = review_shares,
	.forget = forget_shares,
};
