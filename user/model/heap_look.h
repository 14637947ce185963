/* One look at a heap, put together from its events, and what grew between two. */
#pragma once

#include "base/vec.h"
#include "user/model/event.h"

/* The label of the root under which go the objects that no one root holds alone. */
#define HEAP_SHARED_ROOT "several roots"
/* How the label of a thread's stack starts: clr/walk/roots.c. */
#define HEAP_STACK_ROOT "stack of thread "
#define HEAP_PATH_ARROW " -> "

/* All zeroes is an empty one. It owns its events. */
struct heap_look {
	struct event *heap; /* NULL until the look is complete */
	/* Types come largest first. The node with id N is at N - 1. */
	VEC(struct event *) generations, types, nodes, pins, assemblies;
	int64_t time;
};

/*
 * Takes an event of any heap kind; holders are not kept, since the nodes give them. One of another
 * time starts the look anew. Returns true for the one that completes it.
 */
bool heap_look__add(struct heap_look *look, const struct event *event);
void heap_look__free(struct heap_look *look);

/*
 * For each node of @after, by how much its retained bytes have grown since @before, less what has
 * only moved there. A look leaves out its smallest nodes, and those count as empty. Free the
 * result.
 */
int64_t *heap_look__node_growth(const struct heap_look *after, const struct heap_look *before);

struct heap_holder {
	struct event *event; /* an EVENT_HEAP_HOLDER */
	int64_t growth_bytes;
};

struct heap_holders {
	VEC(struct heap_holder) all;
};

/*
 * The paths that account for the most of @look, largest first and at most @limit. No byte counts
 * towards two. With @before, they are those that account for the most growth since then.
 */
struct heap_holders heap_holders__find(const struct heap_look *look, const struct heap_look *before,
				       size_t limit);
void heap_holders__free(struct heap_holders *holders);
