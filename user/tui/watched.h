/* All that top knows about one process. Nothing here draws. */
#pragma once

#include <uthash.h>

#include "base/vec.h"
#include "user/analyze/blocked.h"
#include "user/analyze/chain_looks.h"
#include "user/analyze/rolling_triage.h"
#include "user/tui/heap_rows.h"
#include "user/tui/history.h"
#include "user/tui/rolling_tally.h"
#include "user/tui/traffic_window.h"

#define RECENT_EVENTS 256

/* The last few events of one kind. All zeroes is an empty one. */
struct recent {
	struct event *events[RECENT_EVENTS]; /* a ring */
	size_t count;			     /* ever added, which also numbers them */
};

/* Declares @number as that of each event that is still there. */
#define recent_for_each(number, recent)                                                            \
	for (size_t number = (recent)->count - MIN((recent)->count, RECENT_EVENTS);                \
	     number < (recent)->count; number++)

static inline const struct event *recent__at(const struct recent *recent, size_t number)
{
	return recent->events[number % RECENT_EVENTS];
}

struct watched_thread {
	int64_t tid;
	struct event *seen;
	double cpu_percent, switch_rate; /* since the time before; else UNKNOWN */
	UT_hash_handle hh;
};

enum tally_kind {
	TALLY_EXCEPTIONS,  /* by type and site */
	TALLY_METHODS,	   /* count: samples in it; amount: samples in it or below it */
	TALLY_LOCKS,	   /* by site; amount: nanoseconds */
	TALLY_ALLOCATIONS, /* by type and site; amount: bytes */
	TALLY_KIND_COUNT,
};

enum trouble_level {
	TROUBLE_NONE,
	TROUBLE_WARNING,
	TROUBLE_ALARM,
};

/* The latest findings, as top shows them. A symptom has the level of its cause. */
struct trouble {
	enum trouble_level worst, of_kind[FINDING_KIND_COUNT];
	char *words;	 /* "gc,exceptions", or NULL */
	char *summaries; /* the worst first, or NULL */
};

struct watched {
	const struct process *process;
	struct event *exit; /* NULL while it runs */
	struct history history;
	struct rolling_triage *triage; /* NULL in a copy */
	struct trouble trouble;
	unsigned int quiet_intervals;

	struct recent gcs, pauses, jits;
	struct rolling_tally tallies[TALLY_KIND_COUNT];
	struct rolling_sum samples;
	bool plumbing; /* samples keep their whole stacks */
	struct blocked_threads blocked;
	struct watched_thread *threads;
	int64_t threads_time;	  /* of the latest snapshot */
	struct heap_history heap; /* empty in a copy */
	struct heap_rows heap_rows;
	struct chain_look awaits, requests;
	struct traffic_window peers, routes;

	uint32_t id;
	UT_hash_handle hh;
};

struct watched *watched__new(const struct process *process, const struct host_event *host);
/* To look at: it takes no events. */
struct watched *watched__copy(const struct watched *watched);
void watched__free(struct watched *watched);

void watched__handle(struct watched *watched, const struct event *event);

/* "exited with status 1", "was killed by SIGKILL from kill (pid 12)". Free the result. */
char *exit_event__describe(const struct exit_event *exit);
