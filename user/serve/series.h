/* All that /metrics says about one process. */
#pragma once

#include <uthash.h>

#include "user/model/source.h"
#include "user/serve/chain_series.h"
#include "user/serve/exposition.h"
#include "user/serve/traffic_series.h"

enum pause_cause {
	CAUSE_SUSPEND,
	CAUSE_WORK,
	CAUSE_CPU_WAIT,
	CAUSE_THROTTLED,
	CAUSE_FAULT,
	CAUSE_OTHER,
	PAUSE_CAUSE_COUNT,
};

/* A number is UNKNOWN until an event tells of it, and its series is left out until then. */
struct series {
	uint32_t id;
	const struct process *process;
	char *labels;
	char *app_labels; /* the same without the pid */
	int64_t exited;	  /* when, or UNKNOWN */

	struct counters_event counters;
	struct gc_event last_gc;
	int64_t gc_allocated_bytes; /* as collections report it */
	int64_t cause_ns[PAUSE_CAUSE_COUNT];
	struct durations pauses, lock_waits;
	struct traffic_series traffic;
	struct chain_series chains;
	struct tally exceptions;
	int64_t typed_throws; /* of the interval whose EVENT_COUNTERS is yet to come */

	UT_hash_handle hh;
};

struct series *series__new(const struct process *process);
void series__free(struct series *series);

/* @subjects are those that are traced: their counters start at zero, and not as unknown. */
void series__add(struct series *series, const struct event *event, uint32_t subjects);

/* Writes every family, for each process in the hash table @all. */
void series__write_all(const struct series *all, FILE *out);
