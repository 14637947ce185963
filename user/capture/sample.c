#include "user/capture/sample.h"

#include "base/text.h"
#include "user/stack/managed_names.h"
#include "user/stack/unwinder.h"

void target__prepare_to_unwind(struct target *target)
{
	target__unwinder(target);
	if (target->names)
		managed_names__note_images(target->names);
}

static enum thread_activity activity_of(const struct wire_sample *record, enum sample_state state)
{
	bool is_collector = text__starts_with(record->thread_name, ".NET Server GC") ||
			    text__starts_with(record->thread_name, ".NET BGC");

	/* A blocked GC thread may be idle or in a collection: nothing tells which. */
	if (is_collector)
		return state == SAMPLE_BLOCKED ? ACTIVITY_UNKNOWN : ACTIVITY_GC;
	if (record->activity == WIRE_IN_GC)
		return ACTIVITY_GC;
	return record->activity == WIRE_IN_JIT ? ACTIVITY_JIT : ACTIVITY_UNKNOWN;
}

const struct stack *sample__stack(struct target *target, const struct wire_sample *record,
				  enum sample_state state)
{
	struct stack_snapshot snapshot;

	if (!record__snapshot(&record->header, &snapshot))
		return NULL;
	snapshot.activity = activity_of(record, state);
	snapshot.from_scheduler = record->header.type == RECORD_WAIT;
	snapshot.in_handler = record->in_handler;
	snapshot.is_preempted = state == SAMPLE_PREEMPTED;
	snapshot.kernel = (const uint64_t *)record->kernel;
	snapshot.kernel_depth = MIN(record->kernel_depth, ARRAY_SIZE(record->kernel));
	return unwinder__walk(target__unwinder(target), &snapshot);
}
