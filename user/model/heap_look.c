#include "user/model/heap_look.h"

#include "base/set.h"
#include "base/text.h"

#define ROW_LIMIT (1u << 17)

#define free_events(events)                                                                        \
	do {                                                                                       \
		vec_for_each(event, events)                                                        \
			event__free(*event);                                                       \
		vec__free(events);                                                                 \
	} while (0)

#define keep(events, event)                                                                        \
	((events)->count < ROW_LIMIT ? vec__push(events, event__clone(event)) : (void)0)

/* A recording can be damaged or thinned, and the tree must stay a tree. */
static bool is_next_node(const struct heap_look *look, const struct heap_node_event *node)
{
	return node->id == (int64_t)look->nodes.count + 1 && node->parent >= 0 &&
	       node->parent < node->id && node->label && node->retained_bytes >= 0;
}

bool heap_look__add(struct heap_look *look, const struct event *event)
{
	if (look->heap || look->time != event->time)
		heap_look__free(look);
	look->time = event->time;
	if (event->kind == EVENT_HEAP_GENERATION)
		keep(&look->generations, event);
	else if (event->kind == EVENT_HEAP_TYPE && event->heap_type.type)
		keep(&look->types, event);
	else if (event->kind == EVENT_HEAP_NODE && is_next_node(look, &event->heap_node))
		keep(&look->nodes, event);
	else if (event->kind == EVENT_HEAP_PIN)
		keep(&look->pins, event);
	else if (event->kind == EVENT_HEAP_ASSEMBLY)
		keep(&look->assemblies, event);
	else if (event->kind == EVENT_HEAP)
		look->heap = event__clone(event);
	return look->heap;
}

void heap_look__free(struct heap_look *look)
{
	free_events(&look->generations);
	free_events(&look->types);
	free_events(&look->nodes);
	free_events(&look->pins);
	free_events(&look->assemblies);
	if (look->heap)
		event__free(look->heap);
	look->heap = NULL;
}

static uint64_t hash_node(const struct heap_node_event *node, int64_t parent)
{
	return set__hash(node->label, strlen(node->label)) ^ set__hash_word(parent);
}

static const struct heap_node_event *find_twin(const struct set *nodes,
					       const struct heap_node_event *node, int64_t parent)
{
	const struct heap_node_event *twin;

	set_for_each_match(twin, nodes, hash_node(node, parent))
		if (twin->parent == parent && text__equal(twin->label, node->label) &&
		    text__equal(twin->field, node->field) && text__equal(twin->type, node->type))
			return twin;
	return NULL;
}

int64_t *heap_look__node_growth(const struct heap_look *after, const struct heap_look *before)
{
	int64_t *growth = xcalloc(after->nodes.count + 1, sizeof(*growth));
	/* By the id of a node of @after, that of the one with the same path in @before. */
	int64_t *twins = xcalloc(after->nodes.count + 1, sizeof(*twins));
	struct set earlier = { 0 };

	vec_for_each(event, &before->nodes) {
		struct heap_node_event *node = &(*event)->heap_node;

		set__add(&earlier, hash_node(node, node->parent), node);
	}
	vec_for_each(event, &after->nodes) {
		const struct heap_node_event *node = &(*event)->heap_node;
		const struct heap_node_event *twin = find_twin(&earlier, node, twins[node->parent]);

		twins[node->id] = twin ? twin->id : UNKNOWN;
		growth[node->id - 1] = node->retained_bytes - (twin ? twin->retained_bytes : 0);
	}
	set__free(&earlier);
	free(twins);
	return growth;
}
