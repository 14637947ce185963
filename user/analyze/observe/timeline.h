/*
 * One process, second by second, so that a bad minute is not averaged away by a good hour. When it
 * is full, neighbouring intervals are merged. All zeroes is an empty one.
 */
#pragma once

#include "base/vec.h"
#include "user/model/event.h"

/* What adds up over time. */
enum flow {
	FLOW_PAUSE_NS,
	FLOW_GCS,
	FLOW_INDUCED_GCS,
	FLOW_LOH_GCS,
	FLOW_ALLOCATED_BYTES,
	FLOW_EXCEPTIONS,
	FLOW_DYNAMIC_METHODS,
	FLOW_JIT_NS,
	FLOW_LOCK_WAITS,
	FLOW_LOCK_WAIT_NS,
	FLOW_CPU_NS,
	FLOW_SAMPLED_NS,
	FLOW_RUN_QUEUE_NS,
	FLOW_THROTTLED_NS,
	FLOW_THROTTLED_PERIODS,
	FLOW_NEIGHBOUR_NS,
	FLOW_COUNT,
};

/* Amounts of memory, at the end of an interval. Any may be UNKNOWN. */
enum level {
	LEVEL_HEAP,  /* after the latest GC */
	LEVEL_OTHER, /* anonymous, outside the GC heap */
	LEVEL_TMPFS,
	LEVEL_COUNT,
};

struct interval {
	int64_t start, ns;
	int64_t flows[FLOW_COUNT];
	int64_t levels[LEVEL_COUNT];
};

struct timeline {
	VEC(struct interval) intervals;
	struct interval open; /* what events have added since the last counters */
	int64_t shortest_ns;
};

/* Consecutive intervals, and their sum. */
struct stretch {
	struct interval sum;
	const struct interval *first;
	size_t count;
};

struct growth {
	int64_t bytes, ns;
	bool steady; /* most intervals took part in it */
};

void timeline__add(struct timeline *timeline, enum flow flow, int64_t amount);
/* Ends the open interval, whose levels the caller has set. */
void timeline__close(struct timeline *timeline, int64_t start, int64_t ns);

/* The stretch of about @ns, or all there is, with the most of @flow. */
struct stretch timeline__worst(const struct timeline *timeline, enum flow flow, int64_t ns);
/* From the first known level to the last. */
struct growth timeline__growth(const struct timeline *timeline, enum level level);

/* Both count a stretch of under a second as a second, so that a moment makes no trend. */
int64_t stretch__rate(const struct stretch *stretch, enum flow flow);
int64_t stretch__share(const struct stretch *stretch, enum flow flow);
/* True if @flow reached @rate in most of two or more seconds, and not just in a burst. */
bool stretch__sustains(const struct stretch *stretch, enum flow flow, int64_t rate);
