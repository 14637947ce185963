/* The addresses that the GC heap takes or has reserved, as memory_split__read() wants them. */
#pragma once

#include "clr/runtime.h"
#include "user/proc/memory_split.h"

struct gc_extent {
	VEC(struct memory_range) ranges; /* by address: one with regions, more with segments */
};

/*
 * Segments come and go, so call it before each use. Returns 0, or what clr_runtime__open() or
 * gc_heap__between_collections() gave, and then leaves no ranges.
 */
int gc_extent__update(struct gc_extent *extent, struct clr_runtime *runtime);
