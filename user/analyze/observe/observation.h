/* All that the rules know about one process. It collects, and judges nothing. */
#pragma once

#include "user/analyze/blocked.h"
#include "user/analyze/observe/amounts.h"
#include "user/analyze/observe/failures.h"
#include "user/analyze/observe/finalizer.h"
#include "user/analyze/observe/heap.h"
#include "user/analyze/observe/parked.h"
#include "user/analyze/observe/peers.h"
#include "user/analyze/observe/resources.h"
#include "user/analyze/observe/startup.h"
#include "user/analyze/observe/threads.h"
#include "user/analyze/observe/trend.h"
#include "user/analyze/thresholds.h"

struct worst_pause {
	int64_t time, ns;
	int64_t generation, reason;
};

struct gc_observation {
	int64_t pause_ns, induced_pause_ns, loh_pause_ns, suspend_ns;
	int64_t promoted_bytes;
	struct worst_pause longest;
	struct gc_event latest; /* all unknown before the first */
	int64_t collections;
	/* The least that the heap held after a GC, in the first three and in the last three. */
	int64_t early_heap_bytes, recent_heap_bytes[3];
	struct tally induced; /* callers */

	struct pause_event parts; /* summed; zeroes without SUBJECT_PAUSES */
	int64_t estimated_ns;	  /* of those pauses */
	struct tally neighbours;  /* the time for which each kept a pause waiting */
	/* The suspension that was slowest for another reason than want of a CPU. */
	struct worst_pause slowest_suspension;
	struct tally late_threads; /* the time for which each kept a suspension waiting */
};

struct observation {
	const struct process *process;
	int64_t host_cpus, host_memory_bytes;
	struct startup startup;
	struct timeline timeline;
	struct threads threads;
	struct blocked_threads blocked;
	struct parked awaits, requests;
	struct peers peers;
	struct gc_observation gc;
	struct heap_observation heap;
	struct finalizer_observation finalizer;
	struct resource_observation resources;

	struct counters_event usage; /* the latest that has memory in it; without its text */
	struct tally neighbours;     /* CPU time of others while it waited for a CPU */
	struct tally allocations, large_allocations; /* bytes, by type */
	struct tally native_growth;		     /* bytes still held, while they were traced */
	struct tally throws;			     /* exact, by type */
	struct tally throw_sites;  /* exact, by "TYPE in SITE"; without rethrows */
	struct tally throw_stacks; /* perhaps sampled, by type */
	int64_t rethrows;
	struct failures failures;
	struct tally first_compiled;  /* how often each method was compiled for its first call */
	struct tally connected;	      /* the neighbours that are its clients or its servers */
	struct tally dynamic_methods; /* by who asked for them */
	struct tally lock_waits;      /* time, by waiter's stack */
	struct tally lock_owners;     /* the same, by owner's tid */
	struct tally long_lock_waits; /* those of a second or more */
	int64_t long_lock_wait_ended; /* the latest of those */
	struct tally cpu;	      /* time, outside the GC */
	struct tally thread_cpu;      /* the same, by the name of the method and by tid */
	struct tally runnable; /* sightings of threads that had a CPU or wanted one, by tid */
	int64_t gc_cpu_ns;
	struct event *exit; /* or NULL */
};

void observation__init(struct observation *seen, const struct process *process,
		       const struct host_event *host, const struct thresholds *limit);
void observation__release(struct observation *seen);
void observation__add(struct observation *seen, const struct event *event);
