#include "clr/walk/walk.h"

#include <errno.h>

#include "base/clock.h"
#include "clr/walk/dominators.h"

/* It goes on trying for a whole walk for this part of its time. */
#define PATIENCE_DIVISOR 8
#define DOUBTFUL_GARBAGE_DIVISOR 8
#define DOUBTFUL_GARBAGE_BYTES (1u << 20)

#define NO_TIME "the time was up"
#define NO_MEMORY "following the references would take more than the reader's limit on memory"

void heap_walk__init(struct heap_walk *walk, struct clr_runtime *runtime,
		     struct walk_options options)
{
	*walk = (struct heap_walk){
		.options = options,
		.roots = { &walk->kinds, options.hints, options.hint_count, options.deadline_ns },
		.snapshot = { &runtime->gc, options.memory, &walk->roots, options.memory_limit },
	};
	object_kinds__init(&walk->kinds, runtime);
}

static void forget_result(struct heap_walk *walk)
{
	vec__free(&walk->scan.pins);
	heap_graph__free(&walk->graph);
	free(walk->dominators);
	walk->dominators = NULL;
}

void heap_walk__free(struct heap_walk *walk)
{
	forget_result(walk);
	heap_snapshot__free(&walk->snapshot);
	heap_roots__free(&walk->roots);
	object_kinds__free(&walk->kinds);
}

static int scan(struct heap_walk *walk, bool follows_references)
{
	const struct walk_options *options = &walk->options;
	uint64_t memory_left = options->memory_limit - walk->snapshot.copied_bytes;

	forget_result(walk);
	walk->scan = (struct heap_scan){ &walk->snapshot, &walk->kinds,		NULL,
					 memory_left,	  options->deadline_ns, options->progress };
	if (follows_references &&
	    heap_graph__init(&walk->graph, &walk->snapshot.ranges, memory_left))
		walk->scan.graph = &walk->graph;
	return heap_scan__run(&walk->scan);
}

/*
 * A span points into its array or string. A word that points into any other object is far more
 * often a stale one than the last thing to hold it.
 */
static uint32_t find_from_stack(const struct heap_walk *walk, uint64_t word)
{
	uint32_t object = heap_graph__find(&walk->graph, word, true);
	const struct object_kind *kind;

	if (object == NO_OBJECT)
		return NO_OBJECT;
	kind = walk->kinds.all.items[walk->graph.objects.items[object].kind];
	return kind->type->component_size ? object : heap_graph__find(&walk->graph, word, false);
}

static void add_roots(struct heap_walk *walk, uint32_t tier_ends[TIER_COUNT])
{
	const struct heap_roots *roots = &walk->roots;

	for (size_t i = 0; i < roots->all.count; i++) {
		const struct heap_root *root = &roots->all.items[i];
		size_t end = i + 1 < roots->all.count ? root[1].first_value : roots->values.count;
		bool is_exact = root->tier != TIER_STACKS;

		heap_graph__add_root(&walk->graph, i);
		for (size_t value = root->first_value; value < end; value++) {
			uint64_t word = roots->values.items[value];
			uint32_t object = is_exact ? heap_graph__find(&walk->graph, word, false)
						   : find_from_stack(walk, word);

			if (object != NO_OBJECT || is_exact)
				heap_graph__add_edge(&walk->graph, object, 0);
		}
		for (int tier = root->tier; tier < TIER_COUNT; tier++)
			tier_ends[tier] = i + 1;
	}
	heap_graph__add_root(&walk->graph, NO_OBJECT);
}

static void count_dangling(struct heap_walk *walk, uint32_t object)
{
	heap_graph_for_each_edge(edge, &walk->graph, object)
		walk->dangling_references += walk->graph.edges.items[edge] == NO_OBJECT;
}

static void count_object(struct heap_walk *walk, uint32_t index, enum gc_space space)
{
	const struct graph_object *object = &walk->graph.objects.items[index];
	struct object_kind *kind = walk->kinds.all.items[object->kind];
	uint64_t bytes = object->words * sizeof(uint64_t);

	if (walk->dominators[index] != NO_OBJECT) {
		kind->reachable_count++;
		kind->reachable_bytes += bytes;
		walk->reachable_count++;
		walk->reachable_bytes[space] += bytes;
		count_dangling(walk, index);
	} else if (space != GC_SPACE_FROZEN) { /* compiled code holds those, for good */
		walk->garbage_count++;
		walk->garbage_bytes += bytes;
	}
}

static void count_reachable(struct heap_walk *walk)
{
	const struct heap_graph *graph = &walk->graph;
	uint32_t index = 0;

	vec_for_each(kind, &walk->kinds.all)
		(*kind)->reachable_count = (*kind)->reachable_bytes = 0;
	memset(walk->reachable_bytes, 0, sizeof(walk->reachable_bytes));
	walk->reachable_count = walk->garbage_count = walk->garbage_bytes = 0;
	walk->dangling_references = 0;
	for (size_t i = 0; i < graph->ranges->all.count; i++)
		for (uint32_t end = heap_graph__rank(graph, graph->range_positions[i + 1]);
		     index < end;)
			count_object(walk, index++, graph->ranges->all.items[i].space);
	while (index < heap_graph__count(graph))
		count_dangling(walk, index++);
}

static bool find_reachable(struct heap_walk *walk)
{
	uint32_t tier_ends[TIER_COUNT] = { 0 };
	uint64_t peak;

	/* The copies have served, and their room is needed. */
	heap_snapshot__drop_copies(&walk->snapshot);
	heap_graph__link(&walk->graph);
	add_roots(walk, tier_ends);
	peak = heap_graph__peak_bytes(&walk->graph);
	if (peak <= walk->options.memory_limit)
		walk->dominators = dominators__find(&walk->graph, tier_ends, TIER_COUNT,
						    walk->options.memory_limit - peak);
	if (walk->dominators)
		count_reachable(walk);
	return walk->dominators;
}

/* Why there can be no roots, or NULL. */
static const char *prepare_roots(struct heap_walk *walk)
{
	static const enum clr_part parts[] = { CLR_THREADS, CLR_LOADER };
	struct clr_runtime *runtime = walk->kinds.runtime;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = clr_runtime__open(runtime, parts[i]);

		if (err)
			return clr_runtime__explain(runtime, parts[i], err);
	}
	if (walk->roots.statics.count || heap_roots__prepare(&walk->roots))
		return NULL;
	return clock__monotonic() < walk->options.deadline_ns
		       ? "its assemblies are not laid out as clrbpf expects"
		       : NO_TIME;
}

static const char *explain(int err)
{
	switch (err) {
	case -ENOMEM:
		return NO_MEMORY;
	case -EBUSY:
		return "it collects too often for its young objects to be copied in between";
	case -ESTALE:
		return "its collections kept moving the objects that were yet to be read";
	case -ETIME:
		return NO_TIME;
	default:
		return "its heap is not laid out as clrbpf expects";
	}
}

/* Returns the result of the last try, and sets @has_scanned if that got as far as the objects. */
static int try_whole(struct heap_walk *walk, int64_t patience_ns, bool *has_scanned)
{
	int err;

	do {
		err = heap_snapshot__take(&walk->snapshot, true, patience_ns);
		*has_scanned = !err;
		err = err ?: scan(walk, true);
	} while (err == -ESTALE && clock__monotonic() < patience_ns);
	return err == -EIO && clock__monotonic() >= walk->options.deadline_ns ? -ETIME : err;
}

static bool take_census(struct heap_walk *walk)
{
	int err;

	walk->roots.handles.all.count = 0;
	err = heap_snapshot__take(&walk->snapshot, false, walk->options.deadline_ns);
	if (!err)
		scan(walk, false);
	else
		clr_problem__set(&walk->problem, "%s",
				 err == -EBUSY ? "it was collecting the whole time" : explain(err));
	return !err;
}

bool heap_walk__run(struct heap_walk *walk)
{
	int64_t now = clock__monotonic();
	bool has_scanned = false;
	int err = 0;

	forget_result(walk); /* its memory is needed for the copies */
	walk->incomplete = prepare_roots(walk);
	if (!walk->incomplete)
		err = try_whole(walk, now + (walk->options.deadline_ns - now) / PATIENCE_DIVISOR,
				&has_scanned);
	if (err)
		walk->incomplete = explain(err);
	if (!has_scanned && !take_census(walk))
		return false;
	if (!clr_runtime__exists(walk->kinds.runtime)) {
		clr_problem__set(&walk->problem, "it ended while its heap was being read");
		return false;
	}
	if (!walk->incomplete && walk->snapshot.ranges.all.count && !walk->scan.graph)
		walk->incomplete = gc_ranges__object_bytes(&walk->snapshot.ranges) / 8 >= NO_OBJECT
					   ? "references are followed only in heaps of up to 32 GiB"
					   : NO_MEMORY;
	if (!walk->incomplete && !find_reachable(walk))
		walk->incomplete = NO_MEMORY;
	if (!walk->incomplete && (walk->scan.unread_bytes || walk->snapshot.unread_bytes))
		walk->incomplete = "a part is swapped out and was not read, so what only that part "
				   "holds counts as garbage";
	return true;
}

bool heap_walk__is_doubtful(const struct heap_walk *walk)
{
	uint64_t all = 0, reachable = 0;

	for (int space = GC_SPACE_GEN1; space < GC_SPACE_FROZEN; space++) {
		all += walk->scan.bytes[space];
		reachable += walk->reachable_bytes[space];
	}
	return walk->dominators && walk->dangling_references &&
	       all - reachable > MAX(all / DOUBTFUL_GARBAGE_DIVISOR, DOUBTFUL_GARBAGE_BYTES);
}
