/* One pass over a snapshot's objects: it counts them and, while there is room, makes their graph.
 */
#pragma once

#include "clr/walk/graph.h"
#include "clr/walk/snapshot.h"

/* An object that a handle pins where the GC would otherwise compact. */
struct heap_pin {
	struct object_kind *kind;
	enum gc_space space;
	uint64_t bytes, free_bytes; /* the second is the gap just before it */
};

struct heap_scan {
	const struct heap_snapshot *snapshot;
	struct object_kinds *kinds; /* it counts the objects of each */
	/* NULL for a census. Past @memory_limit the graph is freed, and this is set to NULL. */
	struct heap_graph *graph;
	uint64_t memory_limit;
	int64_t deadline_ns;
	void (*progress)(uint64_t done_bytes, uint64_t total_bytes); /* may be NULL */
	/* Unless NULL, it is called with @context for each object. */
	void (*visit)(void *context, const struct object_kind *kind, uint64_t address);
	void *context;

	uint64_t bytes[GC_SPACE_COUNT], free_bytes[GC_SPACE_COUNT];
	uint64_t total_bytes;
	uint64_t unread_bytes; /* pages that were refused */
	VEC(struct heap_pin) pins;
};

/*
 * Returns 0, -ETIME at the deadline, or -ESTALE if a collection moved objects that it had yet to
 * read. What it has counted until then is right.
 */
int heap_scan__run(struct heap_scan *scan);
/* What was read and made sense. */
uint64_t heap_scan__covered_bytes(const struct heap_scan *scan);
