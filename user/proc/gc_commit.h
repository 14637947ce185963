/* How much of a process's memory is the GC heap, used or not. */
#pragma once

#include "base/maps.h"
#include "clr/heap/gc_heap.h"

/* All zeroes, but for @pid, is one not yet measured. */
struct gc_commit {
	pid_t pid;
	int64_t committed_bytes, anon_bytes; /* as last measured */
	int64_t next_measure_ns;
};

/* Or UNKNOWN. @ranges may be NULL. @anon_bytes is the process's anonymous memory, or UNKNOWN. */
int64_t gc_commit__measure(struct gc_commit *commit, const struct gc_heap *gc,
			   const struct gc_ranges *ranges, int64_t anon_bytes);

/* The writable part of the addresses from @start up to @end. */
int64_t gc_commit__within(const struct maps *maps, uint64_t start, uint64_t end);
