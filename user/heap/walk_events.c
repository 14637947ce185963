#include "user/heap/walk_events.h"

#include "clr/walk/retention.h"
#include "user/model/heap_look.h"
#include "user/model/tally.h"

#define PIN_ROW_LIMIT 64

static int64_t if_known(const struct heap_walk *walk, uint64_t reachable)
{
	return walk->dominators ? (int64_t)reachable : UNKNOWN;
}

static void send_generations(const struct heap_walk *walk, const struct event_sink *sink)
{
	for (int space = 0; space < GC_SPACE_COUNT; space++) {
		struct event event = event__make(EVENT_HEAP_GENERATION, 0, NULL);

		event.heap_generation = (struct heap_generation_event){
			.generation = space,
			.bytes = (int64_t)walk->scan.bytes[space],
			.reachable_bytes = if_known(walk, walk->reachable_bytes[space]),
			.free_bytes = (int64_t)walk->scan.free_bytes[space],
		};
		event_sink__send(sink, &event);
	}
}

/* Several kinds can have one name, and their numbers are added up in its event. */
struct row {
	struct tally_entry entry;
	struct event event;
};

static const struct tally_layout row_layout = { SIZE_MAX, .entry_size = sizeof(struct row) };

/* A new row's numbers are zero. */
static struct event *row_of(struct tally *rows, const char *name, int64_t variant, uint64_t weight)
{
	struct row *row = tally__add(rows, (struct tally_key){ .name = name, .id = variant },
				     (int64_t)weight);

	return &row->event;
}

/* Heaviest first. */
static void send_rows(struct tally *rows, enum event_kind kind, size_t limit,
		      const struct event_sink *sink)
{
	tally__sort(rows);
	for (size_t i = 0; i < MIN(rows->entries.count, limit); i++) {
		struct row *row = tally__at(rows, i);

		row->event.kind = kind;
		event_sink__send(sink, &row->event);
	}
	tally__free(rows);
}

static void send_types(struct heap_walk *walk, size_t limit, const struct event_sink *sink)
{
	struct clr_modules *modules = &walk->kinds.runtime->modules;
	struct tally rows = { row_layout };
	struct page_cache cache;

	clr_modules__begin_caching(modules, &cache);
	vec_for_each(item, &walk->kinds.all) {
		struct object_kind *kind = *item;
		struct heap_type_event *row;

		if (!kind->count)
			continue;
		object_kinds__describe(&walk->kinds, kind);
		row = &row_of(&rows, kind->name, 0,
			      walk->dominators ? kind->reachable_bytes : kind->bytes)
			       ->heap_type;
		row->type = kind->name;
		row->count = if_known(walk, row->count + kind->reachable_count);
		row->bytes = if_known(walk, row->bytes + kind->reachable_bytes);
		row->all_count += (int64_t)kind->count;
		row->all_bytes += (int64_t)kind->bytes;
	}
	clr_modules__end_caching(modules, &cache);
	send_rows(&rows, EVENT_HEAP_TYPE, limit, sink);
}

static void send_pins(struct heap_walk *walk, const struct event_sink *sink)
{
	struct tally rows = { row_layout };

	vec_for_each(pin, &walk->scan.pins) {
		const char *name = object_kinds__describe(&walk->kinds, pin->kind)->name;
		struct heap_pin_event *row =
			&row_of(&rows, name, pin->space, pin->bytes + pin->free_bytes)->heap_pin;

		row->type = name;
		row->generation = pin->space;
		row->count++;
		row->bytes += (int64_t)pin->bytes;
		row->free_bytes += (int64_t)pin->free_bytes;
	}
	send_rows(&rows, EVENT_HEAP_PIN, PIN_ROW_LIMIT, sink);
}

static void send_assemblies(struct heap_walk *walk, size_t limit, const struct event_sink *sink)
{
	struct tally rows = { row_layout };

	vec_for_each(module, &walk->roots.modules.all) {
		const struct metadata *metadata =
			clr_modules__metadata(&walk->kinds.runtime->modules, *module);
		const char *name =
			metadata ? object_kinds__intern(&walk->kinds,
							xstrdup(metadata__assembly_name(metadata)))
				 : NULL;
		struct heap_assembly_event *row = &row_of(&rows, name, 0, 1)->heap_assembly;

		row->name = name;
		row->count++;
	}
	send_rows(&rows, EVENT_HEAP_ASSEMBLY, limit, sink);
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* No node is larger than its parent, so those over any size still make a tree. */
static uint64_t largest_left_out(const struct retention *tree, size_t limit)
{
	VEC(uint64_t) sizes = { 0 };
	uint64_t size;

	vec_for_each(node, &tree->nodes)
		vec__push(&sizes, (*node)->retained_bytes);
	vec__sort(&sizes, largest_first);
	size = sizes.count > limit + 1 ? sizes.items[limit + 1] : 0;
	vec__free(&sizes);
	return size;
}

static void send_nodes(struct heap_walk *walk, const char *only_type, size_t limit,
		       const struct event_sink *sink)
{
	struct retention tree;
	int64_t *ids, sent = 0;
	uint64_t too_small;

	retention__build(&tree, walk, only_type, HEAP_SHARED_ROOT);
	too_small = largest_left_out(&tree, limit);
	ids = xcalloc(tree.nodes.count, sizeof(*ids));
	for (size_t i = 1; i < tree.nodes.count; i++) {
		const struct retention_node *node = tree.nodes.items[i];
		struct event event = event__make(EVENT_HEAP_NODE, 0, NULL);
		char *via = NULL;

		if (node->retained_bytes <= too_small)
			continue;
		if (node->parent == tree.shared_root)
			via = retention__shortest_way(&tree, node, HEAP_PATH_ARROW);
		ids[i] = ++sent;
		event.heap_node = (struct heap_node_event){
			.id = ids[i],
			.parent = ids[node->parent],
			.field = node->field,
			.label = node->label,
			.type = node->kind ? node->kind->name : NULL,
			.via = via,
			.count = (int64_t)node->count,
			.retained_bytes = (int64_t)node->retained_bytes,
		};
		event_sink__send(sink, &event);
		free(via);
	}
	free(ids);
	retention__free(&tree);
}

static void send_summary(const struct heap_walk *walk, const char *only_type,
			 const struct event_sink *sink)
{
	struct event event = event__make(EVENT_HEAP, 0, NULL);
	struct heap_event *heap = &event.heap;
	uint64_t reachable_bytes = 0, free_bytes = 0;

	for (int space = 0; space < GC_SPACE_COUNT; space++) {
		reachable_bytes += walk->reachable_bytes[space];
		free_bytes += walk->scan.free_bytes[space];
	}
	heap->count = if_known(walk, walk->reachable_count);
	heap->bytes = if_known(walk, reachable_bytes);
	heap->garbage_count = if_known(walk, walk->garbage_count);
	heap->garbage_bytes = if_known(walk, walk->garbage_bytes);
	heap->dangling_references = if_known(walk, walk->dangling_references);
	heap->finalizer_queue = if_known(walk, walk->roots.finalizer_queue);
	heap->free_bytes = (int64_t)free_bytes;
	heap->total_bytes = (int64_t)walk->scan.total_bytes;
	heap->covered_bytes = (int64_t)heap_scan__covered_bytes(&walk->scan);
	heap->assemblies = (int64_t)walk->roots.modules.all.count ?: UNKNOWN;
	heap->only_type = only_type;
	heap->incomplete = walk->incomplete;
	event_sink__send(sink, &event);
}

void walk_events__send(struct heap_walk *walk, const char *only_type, size_t row_limit,
		       const struct event_sink *sink)
{
	send_generations(walk, sink);
	send_types(walk, row_limit, sink);
	if (walk->dominators)
		send_nodes(walk, only_type, row_limit, sink);
	send_pins(walk, sink);
	send_assemblies(walk, row_limit, sink);
	send_summary(walk, only_type, sink);
}
