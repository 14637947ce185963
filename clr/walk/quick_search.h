/*
 * Finding a few objects that are in use, without a walk. It looks for the MethodTables of known
 * types word by word, from the end of each range backwards, and the caller stops it once it has
 * what it needs.
 */
#pragma once

#include "clr/heap/gc_heap.h"

enum search_reach {
	REACH_NEWEST, /* the ranges in which there has been allocation since the last search */
	REACH_ACTIVE, /* all young objects, and the old memory that refers to those */
};

struct quick_search {
	const struct gc_heap *gc;
	const struct memory *memory; /* of the objects; it may refuse a page */
	VEC(uint64_t) types;

	VEC(uint64_t) found; /* by the last step. Some are garbage, and some are no objects */

	struct gc_ranges ranges, earlier;
	VEC(struct search_span {
		uint64_t start;
		uint64_t end;
	})
	spans;
	size_t next; /* the span whose piece is read next */
};

/* All three are good only between collections. */
bool quick_search__begin(struct quick_search *search, enum search_reach reach);
/* Reads a piece. False once there is none left. */
bool quick_search__step(struct quick_search *search);
/* For later searches, only what is allocated from now on is new. */
void quick_search__end(struct quick_search *search);

void quick_search__free(struct quick_search *search);
