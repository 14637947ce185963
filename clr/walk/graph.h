/*
 * Objects and their references, in as few bytes as will do. An object goes by its index, in the
 * order of addresses, and the roots follow the objects.
 */
#pragma once

#include "clr/heap/gc_heap.h"

#define NO_OBJECT UINT32_MAX
/* In place of a field's offset, for the edge from the key of a dependent handle to its value. */
#define DEPENDENT_EDGE 0
/* And for a field that lies too far into its object for the offset to be kept. */
#define FAR_FIELD UINT8_MAX

struct graph_object {
	uint32_t kind; /* for a root, its index among the roots */
	uint32_t words;
	uint32_t first_edge; /* its edges run up to the next one's first */
};

struct heap_graph {
	const struct gc_ranges *ranges;
	VEC(struct graph_object) objects; /* once linked, there is one more to end the last */
	size_t first_root;

	/* An edge holds its target's position until the graph is linked, and then its index. */
	VEC(uint32_t) edges;
	VEC(uint8_t) edge_words; /* the offset of its field, unless it is in an array */

	/* A position counts the words of all ranges, end to end. */
	uint32_t *range_positions;
	uint64_t *starts; /* a bit for each position, set where an object starts */
	uint32_t *ranks;  /* for each of those words, the objects that start before it */
	size_t start_words;

	VEC(uint32_t *) spare_columns; /* fresh pages take longer than most steps do */
};

/* What it takes at its peak, with the arrays that dominators and holders need on top. */
uint64_t heap_graph__peak_bytes(const struct heap_graph *graph);

/* False if the heap is too large for positions, or the index of them for @memory_limit. */
bool heap_graph__init(struct heap_graph *graph, const struct gc_ranges *ranges,
		      uint64_t memory_limit);
void heap_graph__free(struct heap_graph *graph);

static inline uint32_t heap_graph__position(const struct heap_graph *graph,
					    const struct gc_range *range, uint64_t address)
{
	return graph->range_positions[range - graph->ranges->all.items] +
	       (address - range->start) / sizeof(uint64_t);
}

/* By rising position. */
static inline void heap_graph__add_object(struct heap_graph *graph, uint32_t position,
					  uint32_t kind, uint64_t size)
{
	graph->starts[position / 64] |= 1ULL << position % 64;
	vec__push(&graph->objects,
		  (struct graph_object){ kind, size / sizeof(uint64_t), graph->edges.count });
}

/* To the last object or root. @target is NO_OBJECT for a reference that cannot be followed. */
static inline void heap_graph__add_edge(struct heap_graph *graph, uint32_t target, uint64_t offset)
{
	vec__push(&graph->edges, target);
	vec__push(&graph->edge_words, MIN(offset / sizeof(uint64_t), FAR_FIELD));
}

/* After the last object: turns positions into indexes. Edges of roots are indexes from the start.
 */
void heap_graph__link(struct heap_graph *graph);
void heap_graph__add_root(struct heap_graph *graph, uint32_t root);

/* Once linked: how many objects start before @position. */
uint32_t heap_graph__rank(const struct heap_graph *graph, uint32_t position);
/* The object that starts at @address, or with @inside one that holds it; else NO_OBJECT. */
uint32_t heap_graph__find(const struct heap_graph *graph, uint64_t address, bool inside);

/* A number for each object and root, all zero. Free it, or give it back for the next step. */
uint32_t *heap_graph__new_column(struct heap_graph *graph);
void heap_graph__give_back(struct heap_graph *graph, uint32_t *column);

/* Objects and roots. */
static inline uint32_t heap_graph__count(const struct heap_graph *graph)
{
	return graph->objects.count - 1;
}

#define heap_graph_for_each_edge(edge, graph, object)                                              \
	for (uint32_t edge = (graph)->objects.items[object].first_edge;                            \
	     edge < (graph)->objects.items[(object) + 1].first_edge; edge++)
