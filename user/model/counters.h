/* Adding up EVENT_COUNTERS, by what its schema says of each field. */
#pragma once

#include "user/model/event.h"

/* Where a member lies in a struct counters_event, for tables of what to show. */
#define COUNTER_AT(member) offsetof(struct counters_event, member)

/* The fields that are sums, levels or peaks. */
#define counters_for_each(field)                                                                   \
	schema_for_each(field, event__schema(EVENT_COUNTERS))                                      \
		if (field->aggregation)

static inline int64_t *counters__at(const struct counters_event *counters, size_t offset)
{
	return (int64_t *)((char *)counters + offset);
}

static inline int64_t *counters__value(const struct counters_event *counters,
				       const struct field *field)
{
	return counters__at(counters, field->offset - offsetof(struct event, counters));
}

/* The field at @offset, which is a COUNTER_AT(). */
const struct field *counters__field(size_t offset);

/* With every field unknown: where a total starts. */
struct counters_event counters__unknown(void);
/* Lengthens @total by the interval that follows it. */
void counters__add(struct counters_event *total, const struct counters_event *next);
/* The same, but keeps the highest value of each level, not the latest. */
void counters__add_peaks(struct counters_event *total, const struct counters_event *next);

/* All collections, whether or not their generation is known. */
int64_t counters__gcs(const struct counters_event *counters);
/* Those of one generation. UNKNOWN if there were collections, and none had a known one. */
int64_t counters__gcs_of(const struct counters_event *counters, int generation);

/* The bytes allocated, or what collections reported where the runtime's own count was not read. */
static inline int64_t counters__allocated(const struct counters_event *counters, int64_t by_gcs)
{
	return counters->allocated_bytes != UNKNOWN ? counters->allocated_bytes : by_gcs;
}

/* Anonymous memory outside the GC heap. */
static inline int64_t counters__native_bytes(const struct counters_event *counters)
{
	if (counters->anon_bytes < 0 || counters->gc_committed_bytes < 0)
		return UNKNOWN;
	return MAX(counters->anon_bytes - counters->gc_committed_bytes, 0);
}

/* @shared_bytes, which is the process's or its cgroup's shared memory, less its JIT code. */
static inline int64_t counters__tmpfs_bytes(const struct counters_event *counters,
					    int64_t shared_bytes)
{
	return shared_bytes < 0 ? UNKNOWN
				: MAX(shared_bytes - MAX(counters->shared_code_bytes, 0), 0);
}
