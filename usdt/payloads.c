#include "usdt/payloads.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define MANAGED "raised from managed code, which only an EventPipe session turns on"

static const char *const type_names[] = {
	[PAYLOAD_U8] = "u8",	  [PAYLOAD_U16] = "u16",     [PAYLOAD_U32] = "u32",
	[PAYLOAD_U64] = "u64",	  [PAYLOAD_I32] = "i32",     [PAYLOAD_F64] = "f64",
	[PAYLOAD_STRING] = "str", [PAYLOAD_MESSAGE] = "msg", [PAYLOAD_GUID] = "guid",
};

size_t payload__fields(const struct payload *payload,
		       struct payload_field fields[PAYLOAD_FIELD_LIMIT])
{
	const char *rest = payload->fields;
	size_t count = 0;
	char type[8];
	int length;

	while (count < PAYLOAD_FIELD_LIMIT &&
	       sscanf(rest, "%7s %31[^,]%n", type, fields[count].name, &length) == 2) {
		for (size_t i = 0; i < ARRAY_SIZE(type_names); i++)
			if (strcmp(type, type_names[i]) == 0)
				fields[count].type = i;
		count++;
		rest += length + (rest[length] == ',');
	}
	return count;
}

const char *payload__why_not(const struct payload *payload, const struct usdt_sites *sites)
{
	if (!(payload->gates & GATE_KERNEL) && !usdt_sites__find(sites, payload->name))
		return sites->event_pipe.provider && (payload->gates & GATE_STATE)
			       ? "this runtime is built without LTTng"
			       : "not in this runtime";
	return (payload->gates & GATE_NATIVE_WAITS) && sites->has_managed_waits ? MANAGED : NULL;
}

static size_t length_without_version(const char *name)
{
	const char *version = strstr(name, "_V");

	return version ? (size_t)(version - name) : strlen(name);
}

const char *payloads__why_not(const char *name)
{
	static const struct {
		const char *pattern, *reason;
	} groups[] = {
		{ "ThreadPool@(WorkerThread@(Start|Stop|Wait|AdjustmentSample|AdjustmentAdjustment)"
		  "|MinMaxThreads)",
		  "raised from managed code: add --eventpipe to --clrevents threading" },
		{ "@(ThreadPool*|WorkerThread*|IOThread*|Threadpool*|EventSource)", MANAGED },
		{ "@(GCBulk*|GCGenerationRange|GenAware*)", "needs a walk of the whole heap" },
		{ "@(GCSampled*|AllocationSampled)", "changes how the runtime allocates" },
		{ "@(AssemblyLoad[SCF]*|Resolution*|KnownPath*|AppDomainAssembly*)",
		  "starts activity tracking in managed code, which cannot be undone" },
		{ "@(MethodLoad|MethodUnload)?(_V?)", "the Verbose event is raised in its place" },
		{ "ThreadTerminated",
		  "raised for the multicore JIT only: use ThreadExited, from the kernel" },
		{ "*DC@(Start|End)*", "part of a rundown, which only a session can ask for" },
	};
	size_t length = length_without_version(name);

	for (size_t i = 0; i < payload_count; i++)
		if (length_without_version(payloads[i].name) == length &&
		    strncmp(payloads[i].name, name, length) == 0)
			return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (fnmatch(groups[i].pattern, name, FNM_EXTMATCH) == 0)
			return groups[i].reason;
	return "what turns it on, and with which side effects, has not been checked";
}
