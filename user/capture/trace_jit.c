/* Compiled methods: as events, and as the names of code that may be gone before it is looked up. */
#include "base/text.h"
#include "user/capture/trace_calls.h"
#include "user/capture/tracer.h"
#include "user/stack/managed_names.h"

_Static_assert(sizeof((struct wire_method_load){ 0 }.prologue) == MANAGED_PROLOGUE_BYTES,
	       "a record holds a whole prologue");

static void plan_jit(struct probe_plan *plan)
{
	/* Below this level the runtime leaves out names, and the start of each compilation. */
	plan->needs = (struct switch_needs){ KEYWORD_JIT, LEVEL_VERBOSE };
	probe_plan__add(plan, "MethodJittingStarted_V1", PROBE_JIT_STARTED);
	/*
	 * A method's first code comes as V1 and later code as V2, with the same leading arguments.
	 */
	probe_plan__add(plan, "MethodLoadVerbose_V1", PROBE_METHOD_LOAD);
	probe_plan__add(plan, "MethodLoadVerbose_V2", PROBE_METHOD_LOAD);
	probe_plan__add(plan, "MethodUnloadVerbose_V1", PROBE_METHOD_UNLOAD);
	probe_plan__add(plan, "MethodUnloadVerbose_V2", PROBE_METHOD_UNLOAD);
}

static void send_method(struct target *target, const struct wire_method_load *record,
			const struct method_load *load)
{
	struct event event = target__event_of(target, EVENT_JIT, &record->header);
	char name[METHOD_NAME_SIZE];

	event.jit.method = method_load__name(load, name, sizeof(name));
	event.jit.tier = (int64_t)METHOD_TIER(record->flags) - 1;
	event.jit.dynamic = load->dynamic;
	event.jit.background = text__starts_with(record->thread_name, ".NET Tiered");
	event.jit.native_bytes = record->size;
	if (record->began) {
		event.jit.duration_ns = (int64_t)(record->header.time - record->began);
		event.jit.il_bytes = (int64_t)record->il_size ?: UNKNOWN; /* 0 if dynamic */
		event.time -= event.jit.duration_ns;
	}
	target__send(target, &event);
}

static void on_load(struct target *target, const struct wire_method_load *record)
{
	int64_t tier = (int64_t)METHOD_TIER(record->flags) - 1;
	const struct method_load load = {
		.monotonic_ns = (int64_t)record->header.time,
		.method_id = record->method_id,
		.start = record->start,
		.size = record->size,
		.type = RECORD_TEXT(record->type),
		.name = RECORD_TEXT(record->name),
		.signature = RECORD_TEXT(record->signature),
		.tier = enum__name(jit_tier_names, tier),
		.dynamic = record->flags & METHOD_DYNAMIC,
		.prologue = record->has_prologue ? record->prologue : NULL,
	};

	if (target__needs_names(target))
		managed_names__loaded(target__names(target), &load);
	calls__loaded(target, &load);
	if (target->counted_subjects & SUBJECT_JIT)
		send_method(target, record, &load);
}

static void on_jit_record(struct target *target, const struct wire_header *record)
{
	const struct wire_method_unload *unload = (const void *)record;

	if (record->type == RECORD_METHOD_LOAD) {
		on_load(target, (const void *)record);
	} else if (target->names) {
		managed_names__unloaded(target->names, unload->start, (int64_t)record->time);
		calls__unloaded(target, unload->start);
	}
}

static void jit_turned(struct target *target, bool on)
{
	if (!on && target->names && !target->wire->ended)
		managed_names__loads_missed(target->names);
}

static void count_jit(struct target *target, const struct wire_totals *change,
		      struct counters_event *counters)
{
	counters->jit_count = (int64_t)change->jit_count;
	counters->jit_ns = (int64_t)change->jit_ns;
	if (change->losses[STREAM_JIT].dropped && target->names)
		managed_names__loads_missed(target->names);
}

const struct tracer jit_tracer = {
	.subject = SUBJECT_JIT,
	.also_serves = SUBJECT_CPU | SUBJECT_OFF_CPU | SUBJECT_CALLS,
	/* A command often ends before its last stacks are named, and takes its tables with it. */
	.serves_command = SUBJECT_EXCEPTIONS | SUBJECT_LOCKS,
	.what = "jit",
	.uprobe = "on_jit",
	.plan = plan_jit,
	.turned = jit_turned,
	.record = on_jit_record,
	.count = count_jit,
};
