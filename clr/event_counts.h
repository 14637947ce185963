/* The runtime's own totals of throws and lock waits, which it keeps whether or not it is traced. */
#pragma once

#include "clr/runtime.h"

/* Addresses in the process; 0 for what was not found. */
struct event_counts {
	uint64_t exceptions;
	/* Monitor waits up to .NET 10: of the threads that have ended, and a member of the others.
	 */
	uint64_t past_lock_waits, thread_lock_waits;
};

/* Needs CLR_HEAP. */
struct event_counts event_counts__find(const struct clr_runtime *runtime);

/* It wraps around. */
uint32_t event_counts__exceptions(const struct event_counts *counts, struct peek *peek);
/* Monitor.LockContentionCount */
int64_t event_counts__lock_waits(const struct event_counts *counts, struct clr_runtime *runtime,
				 struct peek *peek);
