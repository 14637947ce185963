/* What keeps objects alive: statics, handles, the finalizer queue and threads. */
#pragma once

#include "clr/heap/handles.h"
#include "clr/heap/loader.h"
#include "clr/threads.h"
#include "clr/walk/kinds.h"

/*
 * A root holds only what none of an earlier tier does. Work passes through the pool's queues in a
 * moment, statics lie in arrays that handles pin, and a stack is scanned without knowing which of
 * its words are references.
 */
enum root_tier {
	TIER_STATICS,
	TIER_QUEUED_WORK,
	TIER_HANDLES,
	TIER_FINALIZER,
	TIER_STACKS,
	TIER_COUNT,
};

/* What the kernel tells of a thread, which an unprivileged reader cannot ask it. */
struct thread_hint {
	int32_t own_tid, tid;	/* as the process sees it, and as clrbpf does */
	uint64_t stack_pointer; /* 0 while it runs */
	char name[16];
};

struct heap_root {
	enum root_tier tier;
	const char *name;
	size_t first_value; /* its values run up to the next root's first */
};

struct heap_roots {
	struct object_kinds *kinds;
	const struct thread_hint *hints;
	size_t hint_count;
	int64_t deadline_ns;

	/* By heap_roots__prepare(). */
	struct loaded modules;
	VEC(struct static_slot {
		uint64_t address;
		const char *name;
		enum root_tier tier;
	})
	statics; /* by tier, then by address */

	/* By heap_roots__read(). */
	VEC(struct heap_root) all; /* by tier */
	VEC(uint64_t) values;	   /* a stack's can point into an object, or to none */
	struct gc_handles handles;
	struct clr_threads threads;
	uint64_t finalizer_queue;
};

/* Finds the statics, which do not move. Needs CLR_LOADER. False at the deadline. */
bool heap_roots__prepare(struct heap_roots *roots);
/* Good only between collections. Needs CLR_THREADS. False at the deadline. */
bool heap_roots__read(struct heap_roots *roots, const struct gc_ranges *ranges);
void heap_roots__free(struct heap_roots *roots);
