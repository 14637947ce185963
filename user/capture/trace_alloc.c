#include "base/clock.h"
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

/* The GC looks at its switches when it starts up, and after that only while it collects. */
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

static void alloc_turned(struct target *target, bool on)
{
	bool is_on_from_start =
		is_randomized(target) || (target->is_traced_from_start &&
					  !switch_needs__any(target->attached[STREAM_ALLOC].needs));

	if (on) {
		target->awaits_allocation_since = is_on_from_start ? 0 : clock__monotonic();
		return;
	}
	end_wait(target, "the runtime reports allocation only from its next GC on, and none was "
			 "reported");
	send_remainder(target);
}

static void on_alloc_record(struct target *target, const struct wire_header *header)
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
	target__send(target, &event);
}

const struct tracer alloc_tracer = {
	.subject = SUBJECT_ALLOC,
	.what = "alloc",
	.uprobe = "on_allocation",
	.plan = plan_alloc,
	.turned = alloc_turned,
	.record = on_alloc_record,
};
