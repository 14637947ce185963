/* One collection while its records come in, and the sizes that follow from them. */
#pragma once

#include "bpf/wire.h"
#include "user/model/event.h"

struct collection {
	struct event event; /* its time is 0 until that is known, and it holds its stack */
	int64_t ended;
	uint32_t reporter; /* the thread whose records are about this collection */
	bool has_history;
	int64_t heaps_seen;
	/* Sums over the heaps. */
	int64_t size_before, free_after[GC_GENERATIONS];
	int64_t objects_before[GC_GENERATIONS], objects_after[GC_GENERATIONS];
};

/* What the last collection left, from which the next works out what was allocated. */
struct heap_left {
	int64_t index, time;
	int64_t objects[GC_GENERATIONS];
	bool is_known;
};

void collection__add_heap(struct collection *collection, const struct wire_gc_heap_history *record);
bool collection__has_every_heap(const struct collection *collection);
void collection__take_stats(struct collection *collection, const struct wire_gc_stats *record);
/* Fills in the sizes and the allocation, and moves @left on. */
void collection__complete(struct collection *collection, struct heap_left *left,
			  bool background_running);
