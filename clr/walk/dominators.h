/* An object's dominator is the nearest one that every path to it passes through. */
#pragma once

#include "clr/walk/graph.h"

/* The dominator of a root, and of what no one root or object holds alone. */
#define SEVERAL_ROOTS (NO_OBJECT - 1)

/*
 * Returns the dominator of each object and root, NO_OBJECT for one that is not reachable, or NULL
 * if that would take over @spare_bytes more than heap_graph__peak_bytes(). Free the result.
 *
 * The roots are divided into @tiers, and @tier_ends has the index past the last of each. What an
 * earlier tier reaches is found as if the later ones did not exist.
 */
uint32_t *dominators__find(struct heap_graph *graph, const uint32_t *tier_ends, size_t tiers,
			   uint64_t spare_bytes);
