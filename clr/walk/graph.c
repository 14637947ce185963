#include "clr/walk/graph.h"

#include <sys/mman.h>
#include <unistd.h>

/* Finding dominators takes five numbers for each object, and so does finding holders. */
#define WORKING_BYTES_PER_OBJECT (5 * sizeof(uint32_t))
#define INDEX_BYTES_PER_WORD (sizeof(uint64_t) + sizeof(uint32_t))

uint64_t heap_graph__peak_bytes(const struct heap_graph *graph)
{
	if (graph->edges.count >= INT32_MAX)
		return UINT64_MAX / 2;
	return graph->objects.count * (sizeof(struct graph_object) + WORKING_BYTES_PER_OBJECT) +
	       graph->edges.count * (sizeof(uint32_t) + sizeof(uint8_t)) +
	       graph->start_words * INDEX_BYTES_PER_WORD;
}

bool heap_graph__init(struct heap_graph *graph, const struct gc_ranges *ranges,
		      uint64_t memory_limit)
{
	uint64_t positions = 0;

	*graph = (struct heap_graph){ ranges };
	graph->range_positions = xcalloc(ranges->all.count + 1, sizeof(uint32_t));
	for (size_t i = 0; i < ranges->all.count && positions < NO_OBJECT; i++) {
		positions += howmany(ranges->all.items[i].end - ranges->all.items[i].start, 8);
		graph->range_positions[i + 1] = positions;
	}
	graph->start_words = positions / 64 + 1;
	if (positions >= NO_OBJECT || heap_graph__peak_bytes(graph) > memory_limit)
		return false;
	graph->starts = xcalloc(graph->start_words, sizeof(*graph->starts));
	return true;
}

void heap_graph__free(struct heap_graph *graph)
{
	vec_for_each(column, &graph->spare_columns)
		free(*column);
	vec__free(&graph->spare_columns);
	vec__free(&graph->objects);
	vec__free(&graph->edges);
	vec__free(&graph->edge_words);
	free(graph->range_positions);
	free(graph->starts);
	free(graph->ranks);
	*graph = (struct heap_graph){ 0 };
}

uint32_t *heap_graph__new_column(struct heap_graph *graph)
{
	uint32_t *column;
	size_t inset;

	if (graph->spare_columns.count)
		return memset(graph->spare_columns.items[--graph->spare_columns.count], 0,
			      graph->objects.count * sizeof(*column));
	column = xcalloc(graph->objects.count, sizeof(*column));
	inset = (uintptr_t)column % getpagesize();
	/* All of it will be written, and one call is cheaper than a fault for each page. */
	madvise((char *)column - inset, inset + graph->objects.count * sizeof(*column),
		MADV_POPULATE_WRITE);
	return column;
}

void heap_graph__give_back(struct heap_graph *graph, uint32_t *column)
{
	vec__push(&graph->spare_columns, column);
}

uint32_t heap_graph__rank(const struct heap_graph *graph, uint32_t position)
{
	uint64_t before = graph->starts[position / 64] & ((1ULL << position % 64) - 1);

	return graph->ranks[position / 64] + __builtin_popcountll(before);
}

static uint32_t object_at(const struct heap_graph *graph, uint32_t position)
{
	if (position == NO_OBJECT || !(graph->starts[position / 64] >> position % 64 & 1))
		return NO_OBJECT;
	return heap_graph__rank(graph, position);
}

void heap_graph__link(struct heap_graph *graph)
{
	graph->ranks = xcalloc(graph->start_words, sizeof(*graph->ranks));
	for (size_t i = 1; i < graph->start_words; i++)
		graph->ranks[i] = graph->ranks[i - 1] + __builtin_popcountll(graph->starts[i - 1]);
	vec_for_each(edge, &graph->edges)
		*edge = object_at(graph, *edge);
	graph->first_root = graph->objects.count;
}

void heap_graph__add_root(struct heap_graph *graph, uint32_t root)
{
	vec__push(&graph->objects, (struct graph_object){ root, 0, graph->edges.count });
}

/* Where object @index starts: in the last word whose rank is not past it. */
static uint32_t position_of(const struct heap_graph *graph, uint32_t index)
{
	size_t low = 0, high = graph->start_words - 1;
	uint64_t bits;

	while (low < high) {
		size_t middle = high - (high - low) / 2;

		if (graph->ranks[middle] <= index)
			low = middle;
		else
			high = middle - 1;
	}
	bits = graph->starts[low];
	for (uint32_t skipped = graph->ranks[low]; skipped < index; skipped++)
		bits &= bits - 1;
	return low * 64 + __builtin_ctzll(bits);
}

uint32_t heap_graph__find(const struct heap_graph *graph, uint64_t address, bool inside)
{
	const struct gc_range *range = gc_ranges__find(graph->ranges, address);
	uint32_t position = range ? heap_graph__position(graph, range, address) : NO_OBJECT;
	uint32_t index = object_at(graph, position);

	if (index != NO_OBJECT || !range || !inside)
		return index;
	index = heap_graph__rank(graph, position);
	/* Its last word is the header of the next. */
	if (!index-- ||
	    position - position_of(graph, index) >= graph->objects.items[index].words - 1)
		return NO_OBJECT;
	return index;
}
