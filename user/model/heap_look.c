#include "user/model/heap_look.h"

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
