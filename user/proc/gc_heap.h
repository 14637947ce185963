/* How much of a process's memory is the GC heap, which the process need not collect to tell. */
#pragma once

#include "base/maps.h"
#include "base/memory.h"

/* The addresses that the GC has reserved for its regions. All zeroes is one not yet found. */
struct gc_heap {
	uint64_t start, end;
	unsigned int searches;
	int64_t committed_bytes, anon_bytes; /* as last measured */
	int64_t next_measure;
};

/* False on .NET 6 and with the segments GC, which have no one range. */
bool gc_heap__find(struct gc_heap *heap, const struct maps *maps, const struct memory *memory);
int64_t gc_heap__committed_in(const struct gc_heap *heap, const struct maps *maps);

/* Or UNKNOWN. It looks again only when @anon_bytes, the process's anonymous memory, has moved. */
int64_t gc_heap__committed(struct gc_heap *heap, pid_t pid, int64_t anon_bytes);
