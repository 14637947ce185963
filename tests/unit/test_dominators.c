#include "clr/walk/dominators.h"
#include "tests/unit/unit.h"

#define OBJECT_LIMIT 40
#define ROOT_COUNT 4
#define TIER_COUNT 2

static const uint32_t tier_ends[TIER_COUNT] = { 2, ROOT_COUNT };

static struct heap_graph random_graph(uint64_t *seed)
{
	uint32_t objects = 1 + unit__random(seed) % OBJECT_LIMIT;
	uint64_t most_edges = 2 + unit__random(seed) % 4;
	struct heap_graph graph = { .first_root = objects };

	for (uint32_t i = 0; i < objects + ROOT_COUNT; i++) {
		heap_graph__add_root(&graph, i);
		for (uint64_t edges = unit__random(seed) % most_edges; edges; edges--) {
			uint32_t target = unit__random(seed) % (objects + 1);

			heap_graph__add_edge(&graph, target < objects ? target : NO_OBJECT, 0);
		}
	}
	heap_graph__add_root(&graph, NO_OBJECT);
	return graph;
}

/* As a mask: what the roots of @tier reach without passing through @blocked. */
static uint64_t reach(const struct heap_graph *graph, size_t tier, uint64_t blocked)
{
	uint64_t reached = 0, before;

	for (uint32_t root = tier ? tier_ends[tier - 1] : 0; root < tier_ends[tier]; root++)
		reached |= 1ULL << (graph->first_root + root);
	do {
		before = reached &= ~blocked;
		for (uint32_t object = 0; object < heap_graph__count(graph); object++)
			heap_graph_for_each_edge(edge, graph, object)
				if (before >> object & 1 && graph->edges.items[edge] != NO_OBJECT)
					reached |= 1ULL << graph->edges.items[edge];
	} while ((reached & ~blocked) != before);
	return before;
}

/* By the definition: of those without which @object is lost, the one that takes the fewest along.
 */
static uint32_t dominator_of(const struct heap_graph *graph, size_t tier, uint64_t earlier,
			     uint32_t object)
{
	uint32_t nearest = SEVERAL_ROOTS;
	int most_left = -1;

	for (uint32_t other = 0; other < heap_graph__count(graph); other++) {
		uint64_t left = reach(graph, tier, earlier | 1ULL << other);

		if (other != object && !(left >> object & 1) &&
		    __builtin_popcountll(left) > most_left) {
			most_left = __builtin_popcountll(left);
			nearest = other;
		}
	}
	return nearest;
}

static void random_graphs_meet_the_definition(void **state UNUSED)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		struct heap_graph graph = random_graph(&seed);
		uint32_t *dominators = dominators__find(&graph, tier_ends, TIER_COUNT, UINT32_MAX);
		uint64_t earlier = 0;

		for (size_t tier = 0; tier < TIER_COUNT; tier++) {
			uint64_t reached = reach(&graph, tier, earlier);

			for (uint32_t object = 0; object < heap_graph__count(&graph); object++)
				if (reached >> object & 1)
					assert_int_equal(
						dominators[object],
						dominator_of(&graph, tier, earlier, object));
			earlier |= reached;
		}
		for (uint32_t object = 0; object < heap_graph__count(&graph); object++)
			assert_int_equal(dominators[object] != NO_OBJECT, earlier >> object & 1);
		free(dominators);
		heap_graph__free(&graph);
	}
}

static void a_long_list_needs_no_deep_stack(void **state UNUSED)
{
	const uint32_t length = 1000000, one_root = 1;
	struct heap_graph graph = { .first_root = length };
	uint32_t *dominators;

	for (uint32_t i = 0; i <= length; i++) {
		heap_graph__add_root(&graph, i);
		heap_graph__add_edge(&graph, i + 1 < length ? i + 1 : 0, 0);
		heap_graph__add_edge(&graph, i && i < length ? i - 1 : NO_OBJECT, 0);
	}
	heap_graph__add_root(&graph, NO_OBJECT);
	assert_null(dominators__find(&graph, &one_root, 1, 1000));
	dominators = dominators__find(&graph, &one_root, 1, UINT32_MAX);
	assert_int_equal(dominators[0], length);
	assert_int_equal(dominators[length - 1], length - 2);
	free(dominators);
	heap_graph__free(&graph);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_graphs_meet_the_definition),
		cmocka_unit_test(a_long_list_needs_no_deep_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
