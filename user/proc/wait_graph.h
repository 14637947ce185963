/*
 * Who waits for a lock that whom holds, in a running process. Its threads are read one after
 * another, so a cycle among them may never have existed: one counts only if it is there in a second
 * reading, during which the kernel ran none of its threads.
 */
#pragma once

#include "clr/library/lock_waits.h"
#include "user/proc/procfs.h"
#include "user/proc/thread_ids.h"

struct wait_edge {
	struct lock_wait wait;
	int64_t tid, owner_tid; /* in clrbpf's namespace. The second may be UNKNOWN. */
	char name[THREAD_NAME_SIZE], owner_name[THREAD_NAME_SIZE];
	bool lacks_owner; /* the lock is held, but by no thread that is there */
	int64_t cycle;	  /* the lowest tid of the cycle that it is in, or UNKNOWN */
	int64_t switches; /* of one in a cycle, unless it is running; else UNKNOWN */
};

/* All zeroes is an empty one. */
struct wait_graph {
	struct lock_waits waits;
	VEC(struct wait_edge) edges; /* by tid */
};

struct wait_source {
	struct clr_runtime *runtime; /* with CLR_HEAP and CLR_LOCKS */
	const struct process *process;
	struct thread_ids *ids;
};

/* Cycles, and locks that lack an owner, are confirmed. False if the threads cannot be read. */
bool wait_graph__read(struct wait_graph *graph, const struct wait_source *source);
void wait_graph__free(struct wait_graph *graph);

/* One step of that, which needs only the tids. */
void wait_graph__find_cycles(struct wait_graph *graph);
