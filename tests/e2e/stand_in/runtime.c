/*
 * The shape of a runtime that a distribution builds against lttng-ust 2.13, with the real header
 * and library: its tracepoints, the functions that fire them, and its provider context.
 */
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE
#include <lttng/tracepoint.h>
#include <stdint.h>
#include <uchar.h>

#define PROVIDER u"Microsoft-Windows-DotNETRuntime"

struct lttng_context {
	const char16_t *name;
	uint8_t level, enabled;
	uint64_t keywords;
};

struct trace_context {
	struct lttng_context event_pipe, *lttng;
};

struct lttng_context lttng_context = { PROVIDER };
struct trace_context trace_context = { { PROVIDER }, &lttng_context };

/* What makes a file a runtime is that it exports this. */
int coreclr_initialize;

#define EVENT(name)                                                                                \
	LTTNG_UST_TRACEPOINT_EVENT(DotNETRuntime, name,                                            \
				   LTTNG_UST_TP_ARGS(long, a, long, b, long, c), )                 \
	int EventXplatEnabled##name(void)                                                          \
	{                                                                                          \
		return lttng_ust_tracepoint_enabled(DotNETRuntime, name);                          \
	}                                                                                          \
	void FireEtXplat##name(long a, long b, long c)                                             \
	{                                                                                          \
		lttng_ust_tracepoint(DotNETRuntime, name, a, b, c);                                \
	}

EVENT(ExceptionThrown_V1)
EVENT(GCEnd_V1)
EVENT(GCGlobalHeapHistory_V4)
EVENT(GCHeapStats_V2)
EVENT(GCPerHeapHistory_V3)
EVENT(GCRestartEEBegin_V1)
EVENT(GCRestartEEEnd_V1)
EVENT(GCStart)
EVENT(GCSuspendEEBegin_V1)
EVENT(GCSuspendEEEnd_V1)
EVENT(GCTriggered)
EVENT(GenAwareBegin)
