/*
 * The runtime's events as they are. Nothing here knows any one of them: see usdt/payload_table.c.
 */
#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "usdt/payloads.h"
#include "user/capture/event_sources.h"
#include "user/capture/programs.h"
#include "user/capture/tracer.h"

#define STARTED_EVENT USDT_PRIVATE "EEStartupStart_V1"

_Static_assert(PAYLOAD_FIELD_LIMIT <= SHAPE_ARGUMENTS, "a record holds every field");

static bool is_pointer(const struct capture *capture, enum payload_type type)
{
	return type == PAYLOAD_STRING || type == PAYLOAD_GUID ||
	       (type == PAYLOAD_MESSAGE && !capture->options->no_messages);
}

static int describe_shapes(struct capture *capture)
{
	for (size_t i = 0; i < MIN(payload_count, SHAPE_LIMIT); i++) {
		struct wire_shape *shape = &programs__shapes(capture)[i];
		struct payload_field fields[PAYLOAD_FIELD_LIMIT];
		size_t count = payload__fields(&payloads[i], fields);

		if ((payloads[i].gates & GATE_KERNEL) && capture->options->runtime_events[i])
			programs__send_thread_exits(capture, i);
		for (size_t field = 0, argument = 0; field < count; field++) {
			if (is_pointer(capture, fields[field].type) &&
			    shape->pointers < SHAPE_POINTERS)
				shape->pointer_at[shape->pointers++] = argument;
			argument += fields[field].type != PAYLOAD_F64;
		}
	}
	return 0;
}

/* The table spans all versions, so an event that this runtime lacks is no error. */
static bool is_planned(const struct probe_plan *plan, size_t index)
{
	return plan->target->capture->options->runtime_events[index] &&
	       probe_plan__has(plan, payloads[index].name);
}

static void plan_switches(struct probe_plan *plan)
{
	unsigned int gates = 0;

	for (size_t i = 0; i < payload_count; i++) {
		const struct payload *payload = &payloads[i];
		uint8_t level = payload->gates & GATE_NAMES ? LEVEL_VERBOSE : payload->level;

		if (!is_planned(plan, i))
			continue;
		gates |= payload->gates;
		if (payload->gates & GATE_KEYWORD) {
			plan->needs.keywords |= payload->keyword;
			plan->needs.level = MAX(plan->needs.level, level);
		}
	}
	if (gates & (GATE_GC | GATE_GC_VERBOSE | GATE_STATE))
		probe_plan__enable_gc(plan, gates & GATE_GC_VERBOSE);
}

static void plan_events(struct probe_plan *plan)
{
	/* Where EnableEventLog stands in for the states, that has been asked for already. */
	bool has_states = !plan->target->runtime.image->sites.event_log;
	bool has_any = plan->target->capture->options->provider_count;

	plan_switches(plan);
	for (size_t i = 0; i < payload_count; i++)
		if (is_planned(plan, i) && has_states && (payloads[i].gates & GATE_STATE))
			probe_plan__add_semaphore(plan, payloads[i].name, payloads[i].name, i);
	for (size_t i = 0; i < payload_count; i++)
		if (is_planned(plan, i) && !(has_states && (payloads[i].gates & GATE_STATE)))
			probe_plan__add(plan, payloads[i].name, i);

	for (size_t i = 0; i < payload_count; i++)
		has_any |= plan->target->capture->options->runtime_events[i] &&
			   (is_planned(plan, i) || (payloads[i].gates & GATE_KERNEL));
	if (!has_any)
		plan->missing = "any of the events that were asked for";
	else if (probe_plan__has(plan, STARTED_EVENT))
		probe_plan__add(plan, STARTED_EVENT, PROBE_RUNTIME_STARTED);
}

static void report_gaps(const struct target *target)
{
	unsigned int gates = 0;

	for (size_t i = 0; i < payload_count; i++)
		if (target->capture->options->runtime_events[i])
			gates |= payloads[i].gates;
	if ((gates & GATE_EARLIER_GC) && !target__gc_started_with(target, STREAM_RUNTIME))
		target__lost(target, "the first GC events", UNKNOWN, 0,
			     "GCTriggered, GCStart, allocation ticks and handle events begin only "
			     "once its next GC is under way");
	if ((gates & GATE_NATIVE_WAITS) && target->runtime.image->sites.has_managed_waits)
		target__lost(target, "contention and wait handle events", UNKNOWN, 0,
			     "this runtime raises them only for an EventPipe session; "
			     "'clrbpf locks' sees its lock waits");
}

static void events_turned(struct target *target, bool on)
{
	if (!on) {
		event_sources__end(target);
		return;
	}
	event_sources__begin(target);
	report_gaps(target);
}

static void write_number(struct json *json, const struct payload_field *field, uint64_t value)
{
	char digits[24];

	if (field->type == PAYLOAD_I32) {
		json__int(json, field->name, (int32_t)value);
		return;
	}
	/* The bits of a register above the argument's own are undefined. */
	snprintf(digits, sizeof(digits), "%" PRIu64,
		 value & UINT64_MAX >> (64 - (8 << field->type)));
	json__raw(json, field->name, digits);
}

static void write_fields(const struct capture *capture, const struct wire_runtime_event *record,
			 FILE *out)
{
	const __u16(*pointed)[POINTED_UNITS] = (const void *)(record + 1);
	struct payload_field fields[PAYLOAD_FIELD_LIMIT];
	size_t count = payload__fields(&payloads[record->shape], fields);
	const __u64 *argument = record->arguments;
	struct json json = { .out = out };

	json__begin_object(&json, NULL);
	for (const struct payload_field *field = fields; field < fields + count; field++) {
		if (field->type <= PAYLOAD_I32)
			write_number(&json, field, *argument);
		else if (!is_pointer(capture, field->type) || !*argument)
			json__null(&json, field->name);
		else if (field->type == PAYLOAD_GUID)
			json__string(&json, field->name,
				     text__guid((char[GUID_TEXT_SIZE]){ 0 },
						&(struct cursor){ .data = (const void *)*pointed,
								  .size = 16 }));
		else
			json__string(&json, field->name, RECORD_TEXT(*pointed));
		argument += field->type != PAYLOAD_F64;
		pointed += is_pointer(capture, field->type);
	}
	json__end_object(&json);
}

static void on_runtime_record(struct target *target, const struct wire_header *header)
{
	const struct wire_runtime_event *record = (const void *)header;
	struct event event = target__event_of(target, EVENT_RUNTIME, header);
	char *fields = NULL;
	size_t size;
	FILE *out = open_memstream(&fields, &size);

	if (out) {
		write_fields(target->capture, record, out);
		fclose(out);
	}
	event.runtime =
		(struct runtime_event){ payloads[record->shape].name, fields, RUNTIME_PROVIDER };
	target__send(target, &event);
	free(fields);
}

const struct tracer runtime_event_tracer = {
	.subject = SUBJECT_RUNTIME,
	.what = "events",
	.uprobe = "on_runtime_event",
	.plan = plan_events,
	.programs = (const char *const[]){ "on_thread_exit", NULL },
	.open = describe_shapes,
	.turned = events_turned,
	.record = on_runtime_record,
	.poll = event_sources__poll,
	.finish = event_sources__finish,
	.forget = event_sources__end,
};
