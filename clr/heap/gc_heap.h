/* The GC's own structures: where objects lie, how much they take, and whether a GC moved them. */
#pragma once

#include "base/vec.h"
#include "clr/layout.h"

#define GC_HEAP_LIMIT 1024

enum gc_space {
	GC_SPACE_GEN0,
	GC_SPACE_GEN1,
	GC_SPACE_GEN2,
	GC_SPACE_LARGE,
	GC_SPACE_PINNED,
	GC_SPACE_FROZEN, /* literals and Type objects, which the GC only knows of */
	GC_SPACE_COUNT,
};

static inline bool gc_space__is_young(enum gc_space space)
{
	return space < GC_SPACE_GEN2;
}

/* A region or a segment, or one generation's part of a segment. */
struct gc_range {
	uint64_t start, end;		      /* of its objects */
	uint64_t committed_end, reserved_end; /* @end, for a part that another follows */
	enum gc_space space;
};

struct gc_ranges {
	VEC(struct gc_range) all; /* by address */
	uint64_t free_bytes;	  /* between their objects, by the GC's own count */
};

/* Differs after any collection has begun. */
struct gc_epoch {
	uint64_t old_moves; /* rises with each collection that can move old objects */
	uint64_t index;
	uint64_t foreground_counts[2]; /* a background GC hides these from the index */
	uint64_t background_state;
};

struct gc_heap {
	const struct memory *memory;
	const struct clr_layout *layout; /* with LAYOUT_GC */
	bool is_server, has_regions;

	/* Addresses. With the server GC, those in @member are offsets into each heap. */
	uint64_t heap_count, heaps, handle_map;
	uint64_t summed_heap_count; /* from .NET 11 it includes the heaps that are not in use */
	uint64_t is_suspended, index, gen2_counts, foreground_counts, background_state;
	struct {
		uint64_t allocation_end, ephemeral_segment, finalizer_queue, generations;
		uint64_t allocated_bytes[2];
	} member;

	struct {
		uint32_t size, first_segment, start, free_bytes;
	} generation;
};

/* The runtime must have started. Returns 0 or -ENOTSUP. */
int gc_heap__open(struct gc_heap *gc, const struct memory *memory, const struct clr_layout *layout,
		  struct clr_problem *problem);

/* False while the runtime's threads are suspended. */
bool gc_heap__epoch(const struct gc_heap *gc, struct gc_epoch *epoch);

/* Also while one runs. A foreground GC counts twice until it ends. */
int64_t gc_heap__collections_begun(const struct gc_heap *gc, struct peek *peek);

/*
 * Repeats @read until no collection has overlapped it, and leaves that time's epoch in @epoch.
 * Returns 0, -EIO if it fails even so, or -EBUSY at @deadline_ns. It is tried at least once.
 */
int gc_heap__between_collections(const struct gc_heap *gc, int64_t deadline_ns,
				 struct gc_epoch *epoch, bool (*read)(void *context),
				 void *context);

/* The server GC can change it at any collection. */
uint32_t gc_heap__count(const struct gc_heap *gc, struct peek *peek);

/* These two are good only between collections. The first replaces what @ranges held. */
bool gc_heap__ranges(const struct gc_heap *gc, struct gc_ranges *ranges);
/* Returns how many dead objects of one heap await their finalizer, and where they are listed. */
uint64_t gc_heap__finalizer_queue(const struct gc_heap *gc, struct peek *peek, uint32_t heap,
				  uint64_t *list);

/*
 * What the first @heaps heaps have ever handed out, after raising @heaps to as many as the runtime
 * counts. A GC takes back what threads left unused.
 */
uint64_t gc_heap__allocated_bytes(const struct gc_heap *gc, struct peek *peek, uint32_t *heaps);

/* The address of the most bytes that the heap may commit, which are 0 for no limit; or 0. */
uint64_t gc_heap__find_hard_limit(const struct gc_heap *gc);

/* The address of what GC.GetTotalPauseDuration gives, in microseconds; or 0. */
uint64_t gc_heap__find_pause_total(const struct gc_heap *gc);

/* All regions lie from @start up to @end. False with segments, which can be anywhere. */
bool gc_heap__reservation(const struct gc_heap *gc, uint64_t *start, uint64_t *end);

/* The range that holds @address, or NULL. */
const struct gc_range *gc_ranges__find(const struct gc_ranges *ranges, uint64_t address);
/* Objects, garbage included, as GC.GetTotalMemory counts them. */
uint64_t gc_ranges__object_bytes(const struct gc_ranges *ranges);
