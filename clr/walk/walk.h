/* A walk of the whole heap, by reading alone: what is there, and what of that is reachable. */
#pragma once

#include "clr/walk/scan.h"

struct walk_options {
	const struct memory *memory; /* of the objects; it may refuse a page */
	const struct thread_hint *hints;
	size_t hint_count;
	uint64_t memory_limit;
	int64_t deadline_ns;
	void (*progress)(uint64_t done_bytes, uint64_t total_bytes); /* may be NULL */
};

struct heap_walk {
	struct walk_options options;
	struct object_kinds kinds;
	struct heap_roots roots;
	struct heap_snapshot snapshot;
	struct heap_scan scan;
	const char *incomplete; /* why it is only a part or a census; NULL if it is whole */

	/* In a census, @dominators is NULL and the rest mean nothing. */
	struct heap_graph graph;
	uint32_t *dominators;
	uint64_t reachable_bytes[GC_SPACE_COUNT];
	uint64_t reachable_count, garbage_count, garbage_bytes;
	uint64_t dangling_references;

	struct clr_problem problem;
};

/* Needs CLR_HEAP. @walk must not be moved afterwards. */
void heap_walk__init(struct heap_walk *walk, struct clr_runtime *runtime,
		     struct walk_options options);
void heap_walk__free(struct heap_walk *walk);

/* It can be run again. False if there is not even a part, and then @problem says why. */
bool heap_walk__run(struct heap_walk *walk);

/*
 * Whether a reference that changed under it may have hidden much, since one lost edge hides all
 * behind it. Old garbage looks the same, so only another walk can tell.
 */
bool heap_walk__is_doubtful(const struct heap_walk *walk);
