/* The GC's handle tables. */
#pragma once

#include "clr/heap/gc_heap.h"

/* The runtime's own numbers. The others are weak. */
enum handle_kind {
	HANDLE_STRONG = 2,
	HANDLE_PINNED = 3,
	HANDLE_REF_COUNTED = 5,
	HANDLE_DEPENDENT = 6,
	HANDLE_ASYNC_PINNED = 7,
	HANDLE_SIZED = 8,
};

struct gc_handles {
	VEC(struct gc_handle {
		uint64_t object;
		uint64_t dependent; /* what a dependent handle keeps alive while @object is */
		enum handle_kind kind;
	})
	all;
};

/* Replaces what @handles held with all that are not weak. Good only between collections. */
bool gc_handles__read(struct gc_handles *handles, const struct gc_heap *gc);
