/*
 * The thread that a call is on, and the task that this thread waits for. Nothing on the heap says
 * so, but the thread has their addresses on its stack. The stacks are read once for each reading.
 */
#pragma once

#include "clr/library/async/calls.h"

/* Addresses from @start up to @end, which only the thread that runs a call has reason to hold. */
struct call_marker {
	uint64_t start, end;
};

struct call_thread {
	int32_t own_tid; /* as the process sees it; 0 for no thread */
	bool is_blocked; /* or in native code, at least */
	uint32_t votes;	 /* how many words on its stack tell of the call */
	/* One of those, by which another reader can check that the thread is still in the call. */
	uint64_t witness_address, witness;
	uint64_t stack_base;
	uint64_t task; /* the one that it is in Task.Wait or Task.Result on, or 0 */
};

/* The thread whose stack holds every one of @markers, and holds them most often. */
struct call_thread call_threads__find(struct async_reader *reader,
				      const struct call_marker *markers, size_t count);

/* The event of a thread that waits for @task, or 0. */
uint64_t task__blocker(struct async_reader *reader, struct clr_object task);
