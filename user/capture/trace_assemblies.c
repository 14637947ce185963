/* Who loads or emits assemblies. */
#include "user/capture/sample.h"
#include "user/capture/tracer.h"

static void plan_assemblies(struct probe_plan *plan)
{
	plan->needs = (struct switch_needs){ KEYWORD_LOADER, LEVEL_INFORMATION };
	probe_plan__add(plan, "AssemblyLoad_V1", PROBE_ASSEMBLY_LOAD);
}

static enum resource_kind kind_of(const struct wire_assembly *record)
{
	if (record->flags & ASSEMBLY_IS_DYNAMIC)
		return RESOURCE_DYNAMIC_ASSEMBLY;
	return record->flags & ASSEMBLY_IS_COLLECTIBLE ? RESOURCE_COLLECTIBLE_ASSEMBLY
						       : RESOURCE_ASSEMBLY;
}

static void on_assembly_record(struct target *target, const struct wire_header *header)
{
	const struct wire_assembly *record = (const void *)header;
	struct event event = target__event_of(target, EVENT_RESOURCE, header);
	char *name = RECORD_TEXT(record->name);

	name[strcspn(name, ",")] = '\0'; /* its version, culture and key follow */
	event.resource = (struct resource_event){ kind_of(record), name, record->weight, UNKNOWN };
	target__send(target, &event);
}

const struct tracer assembly_tracer = {
	.subject = SUBJECT_ASSEMBLIES,
	.what = "assembly",
	.uprobe = "on_assembly_load",
	.plan = plan_assemblies,
	.record = on_assembly_record,
};
