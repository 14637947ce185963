/*
 * One process, second by second, so that a bad minute is not averaged away by a good hour. When it
 * is full, neighbouring intervals are merged. All zeroes is an empty one.
 */
#pragma once

#include "base/clock.h"
#include "base/vec.h"
#include "user/model/counters.h"

/* The first and the last interval of a capture can be slivers, which say little. */
#define WHOLE_INTERVAL_NS (NS_PER_SEC / 2)

/* What is added up from single events, because no counter has it. */
struct event_sums {
	int64_t induced_gcs, loh_gcs;
	int64_t gc_allocated_bytes;
	int64_t dynamic_methods, failures;
	int64_t sampled_ns;
};

/* What a process has at the end of an interval. Any may be UNKNOWN. */
enum level {
	LEVEL_HEAP,  /* after the latest GC */
	LEVEL_OTHER, /* anonymous, outside the GC heap */
	LEVEL_CODE,  /* JIT code and the loader's heaps; without W^X, they are in LEVEL_OTHER */
	LEVEL_TMPFS,
	MEMORY_LEVEL_COUNT,
	LEVEL_OBJECTS = MEMORY_LEVEL_COUNT, /* bytes on the GC heap, garbage included */
	LEVEL_FINALIZER_QUEUE,
	LEVEL_ASSEMBLIES,
	LEVEL_DESCRIPTORS,
	LEVEL_INOTIFY,
	LEVEL_THREADS, /* but for the pool's workers */
	LEVEL_WORKERS,
	LEVEL_QUEUE,
	LEVEL_TIMERS,
	LEVEL_REQUESTS,
	LEVEL_COUNT,
};

struct interval {
	int64_t start, ns;
	struct counters_event counters; /* without its text */
	struct event_sums events;
	int64_t levels[LEVEL_COUNT];
};

/* Names one of the sums of an interval, as in FLOW(counters.cpu_ns). */
struct flow {
	size_t offset;
};

#define FLOW(member) ((struct flow){ offsetof(struct interval, member) })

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

/* Ends the open interval with an EVENT_COUNTERS. The caller has set its levels and event sums. */
void timeline__close(struct timeline *timeline, const struct event *event);

/* How long its intervals last, together. */
int64_t timeline__ns(const struct timeline *timeline);
struct stretch timeline__whole(const struct timeline *timeline);
/* The stretch of about @ns, which is not 0, or all there is, with the most of @flow. */
struct stretch timeline__worst(const struct timeline *timeline, struct flow flow, int64_t ns);

/* Both count a stretch of under a second as a second, so that a moment makes no trend. */
int64_t stretch__rate(const struct stretch *stretch, struct flow flow);
int64_t stretch__share(const struct stretch *stretch, struct flow flow);
/* True if @flow reached @rate in most of two or more seconds, and not just in a burst. */
bool stretch__sustains(const struct stretch *stretch, struct flow flow, int64_t rate);
