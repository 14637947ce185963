/*
 * Which Monitor or Lock each thread is blocked on, and who owns that. For debuggers, such a thread
 * keeps a record on its stack, which its Thread leads to. Needs CLR_HEAP and CLR_LOCKS.
 */
#pragma once

#include "clr/runtime.h"

struct lock_wait {
	uint32_t tid;	    /* like @owner_tid, in the process's own PID namespace */
	int32_t timeout_ms; /* negative for none */
	bool is_managed; /* a Lock, as every Monitor has from .NET 11 on; else a native Monitor */
	uint64_t place;	 /* the native Monitor, or the word on the stack that refers to the Lock */

	/* These are 0 if they could not be read. */
	uint64_t lock_id;   /* as in the runtime's events; no collection changes it */
	uint64_t owner;	    /* as the lock records it; also 0 between two owners */
	uint32_t owner_tid; /* also 0 if the runtime knows of no such thread */
};

struct lock_waits {
	VEC(struct lock_wait) all;
};

/*
 * Replaces what @waits held. Each wait is consistent, but the threads run on between two of them.
 * It waits for collections until @deadline_ns. False if the threads could not be read.
 */
bool lock_waits__read(struct lock_waits *waits, struct clr_runtime *runtime, int64_t deadline_ns);

/*
 * The Lock or the object that @wait is for; 0 if that can no longer be told. Good only between
 * collections.
 */
uint64_t lock_wait__object(const struct lock_wait *wait, struct clr_runtime *runtime);
