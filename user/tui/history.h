/* The last two minutes of one process, as figures for each second. */
#pragma once

#include "base/clock.h"
#include "user/model/counters.h"

#define HISTORY_LENGTH 120
/* Rates are averaged over this long at least, so that rows do not jump about. */
#define RATE_WINDOW_NS (3 * NS_PER_SEC)

/* Rates are per second and shares in percent. A negative figure is unknown. */
enum figure {
	FIGURE_CPU,	  /* of one core */
	FIGURE_CPU_LIMIT, /* the same */
	FIGURE_CPU_SHARE, /* of its limit, else of the host */
	FIGURE_THROTTLED,
	FIGURE_RSS,
	FIGURE_MEMORY_LIMIT,
	FIGURE_MEMORY_SHARE,
	FIGURE_HEAP,
	FIGURE_ALLOCATION,
	FIGURE_GCS,
	FIGURE_GEN0,
	FIGURE_GEN1,
	FIGURE_GEN2,
	FIGURE_PAUSED,
	FIGURE_LONGEST_PAUSE, /* in the last minute */
	FIGURE_EXCEPTIONS,
	FIGURE_JITS,
	FIGURE_LOCKS,
	FIGURE_LOCK_WAIT, /* nanoseconds a second, over all threads */
	FIGURE_THREADS,
	FIGURE_WORKERS,
	FIGURE_POOL_QUEUE,
	FIGURE_WORK_ITEMS,
	FIGURE_TIMERS,
	FIGURE_FINALIZER_QUEUE,
	FIGURE_OPEN_FILES,
	FIGURE_REQUESTS,
	FIGURE_REQUEST_ERRORS,
	FIGURE_IN_FLIGHT,
	FIGURE_COUNT,
};

struct reading {
	struct counters_event counters; /* without its text */
	int64_t longest_pause_ns;
};

struct history {
	struct reading readings[HISTORY_LENGTH]; /* a ring */
	size_t count;				 /* ever added */
	int64_t host_cpus;
	int64_t longest_pause_ns; /* since the last reading */

	/* From collections, for counters that lack the heap and the allocation. */
	int64_t heap_bytes;
	double allocated_bytes, allocating_seconds; /* since the last reading */
	double allocation_rate;
	double allocation_known_until;
};

void history__init(struct history *history, int64_t host_cpus);
void history__add_gc(struct history *history, const struct event *event);
void history__add_counters(struct history *history, const struct event *event);

/* The present value: for a rate or a share, its mean over about @window_ns. */
double history__figure(const struct history *history, enum figure figure, int64_t window_ns);
/* The last @count readings of it, oldest first. Those before the first are unknown. */
void history__series(const struct history *history, enum figure figure, double *series,
		     size_t count);
