/* Where a runtime binary raises its events. docs/internals/runtime.md describes the route. */
#pragma once

#include "base/elf_file.h"
#include "base/vec.h"

#define USDT_NAME_SIZE 64
#define USDT_PRIVATE "Private:" /* before the names of the DotNETRuntimePrivate provider */
/* Sites that are no events: managed code calls them around each blocking wait. */
#define USDT_WAIT_BEGINS "ThreadNative_SetWaitSleepJoinState"
#define USDT_WAIT_ENDS "ThreadNative_ClearWaitSleepJoinState"
/* Nor is Environment.FailFast. Before .NET 9 each overload is a function, named with a number. */
#define USDT_FAIL_FAST "Environment_FailFast"
#define USDT_FAIL_FAST_OVERLOADS 3

/* One event of the DotNETRuntime provider. Addresses are the file's own; 0 means none. */
struct usdt_site {
	char name[USDT_NAME_SIZE]; /* GCStart_V2 */

	uint64_t function; /* it takes the payload as its arguments */
	uint64_t function_size;

	/* An instruction in it that the kernel emulates, reached with the arguments intact. */
	uint64_t probe, probe_offset;
	uint32_t stack_used; /* by then, since the function was entered */

	/* The LTTng tracepoint's "int state", and its pointer to the probes of LTTng sessions. */
	uint64_t state, state_offset;
	uint64_t session_probes;
};

struct event_key {
	uint32_t id, version;
};

/* The events by whose masks the GC decides what to report. */
enum gc_mask {
	GC_MASK_INFORMATION,
	GC_MASK_VERBOSE,
	GC_MASK_COUNT
};

extern const struct event_key gc_mask_events[GC_MASK_COUNT];

/* Where a runtime built without LTTng keeps EventPipe's switches. */
struct event_pipe_globals {
	uint64_t provider;		  /* points to it; 0 if the runtime has LTTng */
	uint64_t gc_masks[GC_MASK_COUNT]; /* point to those events; 0 if its GC does not ask */
	VEC(uint64_t) contexts;		  /* the provider's is among them */
};

struct usdt_sites {
	VEC(struct usdt_site) all; /* by name */
	/*
	 * Built against an LTTng too old to test a tracepoint, a runtime tests its cached
	 * EnableEventLog setting instead. This is that cache, or 0 if semaphores will do.
	 */
	uint64_t event_log;
	/* From .NET 11 on, locks and waits are managed code, whose events no native switch brings.
	 */
	bool has_managed_waits;
	struct event_pipe_globals event_pipe;
};

/* Returns NULL, or why the file cannot be traced. Either way, free @sites. */
const char *usdt_sites__read(struct usdt_sites *sites, struct elf_file *file);
void usdt_sites__free(struct usdt_sites *sites);

/* NULL unless the event exists and has a place for a probe. */
const struct usdt_site *usdt_sites__find(const struct usdt_sites *sites, const char *name);
