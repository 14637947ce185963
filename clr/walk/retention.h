/*
 * The dominator tree as a person would draw it. Objects of one type that are held alike are one
 * node, a chain of them is one step, and a collection is one with its insides.
 */
#pragma once

#include "clr/walk/walk.h"

struct retention_node {
	uint32_t parent; /* an earlier node; node 0 is the parent of the roots */
	uint32_t depth;
	const char *field, *label;
	struct object_kind *kind; /* of one of its objects; NULL for a root */
	bool is_wanted;
	uint64_t count, retained_bytes;

	/* Under the shared root: the object whose way in stands for that of most of the bytes. */
	uint32_t example;
	uint64_t example_lead;
};

struct retention {
	struct heap_walk *walk;
	const char *only_type;
	VEC(struct retention_node *) nodes;
	uint32_t shared_root, timer_root;

	uint32_t *referrers; /* by object: the one before it on a shortest way from a root */
	struct set steps, children;
};

/*
 * @walk is no census. With @only_type, a glob, only what objects of those types retain is counted.
 * What no one root holds goes under a root labelled @shared_label.
 */
void retention__build(struct retention *tree, struct heap_walk *walk, const char *only_type,
		      const char *shared_label);
void retention__free(struct retention *tree);

/* For a child of the shared root, the steps that lead to it, with @arrow between; or NULL. Free it.
 */
char *retention__shortest_way(struct retention *tree, const struct retention_node *node,
			      const char *arrow);
