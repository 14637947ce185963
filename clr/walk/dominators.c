/* Semi-NCA, from Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems". */
#include "clr/walk/dominators.h"

#define TIER_LIMIT 8

/* Vertices are numbered in depth-first order from 1. Vertex 0 stands for all the roots. */
struct search {
	const struct heap_graph *graph;
	uint32_t *number; /* by object; 0 while it has not been reached */
	uint32_t count;
	uint32_t tier_starts[TIER_LIMIT + 1];

	/* By vertex. To save memory, a step reuses the arrays that are not yet or no longer in use.
	 */
	uint32_t *parent, *semi, *best, *ancestor;

	/* The sources of the edges that lead to an earlier vertex, in the order of that vertex. */
	uint32_t *back_edges;
	uint32_t back_edge_count;
};

static void number_from(struct search *search, uint32_t root)
{
	const struct graph_object *objects = search->graph->objects.items;
	uint32_t *object_of = search->best, *next_edge = search->ancestor;
	uint32_t vertex = 0, found = root;

	do {
		if (found != NO_OBJECT && !search->number[found]) {
			search->parent[search->count] = vertex;
			vertex = search->number[found] = search->count++;
			object_of[vertex] = found;
			next_edge[vertex] = objects[found].first_edge;
		}
		found = NO_OBJECT;
		if (next_edge[vertex] < objects[object_of[vertex] + 1].first_edge)
			found = search->graph->edges.items[next_edge[vertex]++];
		else
			vertex = search->parent[vertex];
	} while (vertex);
}

static uint32_t start_of_tier(const struct search *search, uint32_t vertex)
{
	const uint32_t *start = search->tier_starts;

	while (start[1] <= vertex)
		start++;
	return *start;
}

/*
 * An edge from an earlier vertex bounds the semidominator as it is. The others must wait, and are
 * counted in @best by their target. Once there is room for them, they are filed there instead.
 */
static void visit_edges(struct search *search)
{
	const struct heap_graph *graph = search->graph;

	for (uint32_t object = 0; object < heap_graph__count(graph); object++) {
		uint32_t source = search->number[object], lowest;

		if (!source)
			continue;
		lowest = start_of_tier(search, source);
		heap_graph_for_each_edge(edge, graph, object) {
			uint32_t to = graph->edges.items[edge];
			uint32_t target = to == NO_OBJECT ? 0 : search->number[to];

			if (target > source)
				search->semi[target] = MIN(search->semi[target], source);
			else if (target >= lowest && target < source && search->back_edges)
				search->back_edges[--search->best[target]] = source;
			else if (target >= lowest && target < source)
				search->best[target]++;
		}
	}
}

/* A counting sort, which leaves in @best where the back edges of each vertex start. */
static bool sort_edges(struct search *search, uint64_t spare_bytes)
{
	memcpy(search->semi, search->parent, search->count * sizeof(uint32_t));
	memset(search->best, 0, search->count * sizeof(uint32_t));
	visit_edges(search);
	for (uint32_t vertex = 0; vertex < search->count; vertex++)
		search->best[vertex] = search->back_edge_count += search->best[vertex];
	if (search->back_edge_count * sizeof(uint32_t) > spare_bytes)
		return false;
	search->back_edges = xcalloc(search->back_edge_count + 1, sizeof(uint32_t));
	visit_edges(search);
	return true;
}

/*
 * The least semidominator among @vertex and its ancestors after @limit. The path is compressed,
 * and is walked back down by reversing its links, since a list can be millions long.
 */
static uint32_t evaluate(const struct search *search, uint32_t vertex, uint32_t limit)
{
	uint32_t *ancestor = search->ancestor, *best = search->best, below = 0, next;

	for (; ancestor[vertex] > limit; vertex = next) {
		next = ancestor[vertex];
		ancestor[vertex] = below;
		below = vertex;
	}
	for (; below; below = next) {
		next = ancestor[below];
		best[below] = MIN(best[below], best[vertex]);
		ancestor[below] = ancestor[vertex];
		vertex = below;
	}
	return best[vertex];
}

/* Leaves each vertex's dominator in place of its parent. */
static void solve(struct search *search)
{
	uint32_t *dominator = search->parent, *semi = search->semi, edge = search->back_edge_count;

	memcpy(search->ancestor, search->parent, search->count * sizeof(uint32_t));
	for (uint32_t vertex = search->count - 1; vertex; vertex--) {
		while (edge > search->best[vertex]) {
			uint32_t least = evaluate(search, search->back_edges[--edge], vertex);

			semi[vertex] = MIN(semi[vertex], least);
		}
		search->best[vertex] = semi[vertex];
	}
	for (uint32_t vertex = 1; vertex < search->count; vertex++)
		while (dominator[vertex] > semi[vertex])
			dominator[vertex] = dominator[dominator[vertex]];
}

/* Leaves each object's dominator in place of its number. */
static void translate(const struct search *search)
{
	uint32_t count = heap_graph__count(search->graph), *object_of = search->semi;
	uint32_t *number = search->number;

	for (uint32_t object = 0; object < count; object++)
		object_of[number[object]] = object;
	object_of[0] = SEVERAL_ROOTS;
	for (uint32_t object = 0; object < count; object++)
		number[object] =
			number[object] ? object_of[search->parent[number[object]]] : NO_OBJECT;
}

uint32_t *dominators__find(struct heap_graph *graph, const uint32_t *tier_ends, size_t tiers,
			   uint64_t spare_bytes)
{
	struct search search = { graph, .count = 1 };
	uint32_t **arrays[] = { &search.parent, &search.semi, &search.best, &search.ancestor };
	uint32_t root = graph->first_root;

	search.number = heap_graph__new_column(graph);
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		*arrays[i] = heap_graph__new_column(graph);
	search.tier_starts[0] = search.count;
	for (size_t tier = 0; tier < MIN(tiers, TIER_LIMIT); tier++) {
		while (root < graph->first_root + tier_ends[tier])
			number_from(&search, root++);
		search.tier_starts[tier + 1] = search.count;
	}
	if (sort_edges(&search, spare_bytes)) {
		solve(&search);
		translate(&search);
	} else {
		free(search.number);
		search.number = NULL;
	}
	free(search.back_edges);
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		heap_graph__give_back(graph, *arrays[i]);
	return search.number;
}
