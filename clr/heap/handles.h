/* The GC's handle tables. */
#pragma once

#include "clr/heap/gc_heap.h"

/* The runtime's own numbers. Those not named are weak too. */
enum handle_kind {
	HANDLE_WEAK_SHORT = 0,
	HANDLE_STRONG = 2,
	HANDLE_PINNED = 3,
	HANDLE_REF_COUNTED = 5,
	HANDLE_DEPENDENT = 6,
	HANDLE_ASYNC_PINNED = 7,
	HANDLE_SIZED = 8,
};

struct gc_handles {
	size_t limit;  /* unless 0, a read of more than this fails */
	bool are_weak; /* those of WeakReferences, in place of all that keep an object alive */
	VEC(struct gc_handle {
		uint64_t object;
		uint64_t dependent; /* what a dependent handle keeps alive while @object is */
		enum handle_kind kind;
	})
	all;
};

/* Replaces what @handles held. Good only between collections. */
bool gc_handles__read(struct gc_handles *handles, const struct gc_heap *gc);
