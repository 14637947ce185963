/*
 * Finding a few objects that are in use, without a walk. It looks for the MethodTables of known
 * types word by word: first in what was allocated last, then among the other young objects, and
 * then in the old memory that refers to those. The caller stops it once it has what it needs.
 */
#pragma once

#include "clr/heap/gc_heap.h"

struct quick_search {
	const struct gc_heap *gc;
	const struct memory *memory; /* of the objects; it may refuse a page */
	VEC(uint64_t) types;

	VEC(uint64_t) found; /* by the last step. Some are garbage, and some are no objects */

	struct gc_ranges ranges, earlier;
	VEC(struct search_span {
		uint64_t start;
		uint64_t end;
		int turn;
	})
	spans;
	size_t next; /* the span whose piece is read next */
	int turn;
};

/* All three are good only between collections. */
bool quick_search__begin(struct quick_search *search);
/* Reads a piece. False once there is none left. */
bool quick_search__step(struct quick_search *search);
/* What is allocated from now on comes first in later searches. */
void quick_search__end(struct quick_search *search);

void quick_search__free(struct quick_search *search);
