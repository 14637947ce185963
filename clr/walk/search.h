/* Finding objects of a few types, without following any reference. */
#pragma once

#include "clr/walk/kinds.h"

#define SPACES_YOUNG (1u << GC_SPACE_GEN0 | 1u << GC_SPACE_GEN1)
#define SPACES_OLD (1u << GC_SPACE_GEN2)

struct heap_search {
	struct object_kinds *kinds;
	const struct memory *memory; /* of the objects; it may refuse a page */
	int64_t deadline_ns;
	/* Asked once for each kind. */
	bool (*wants)(void *context, const struct object_kind *kind);
	void *context;

	VEC(uint8_t) verdicts; /* by kind */
	VEC(uint64_t) found;   /* by address, garbage included */
	struct gc_epoch epoch; /* as it began */
	uint64_t unread_bytes;
};

/*
 * Steps through the objects of @spaces, a mask of enum gc_space, and replaces what was found.
 * Returns 0, -ESTALE if a collection moved them meanwhile, or another negative errno.
 */
int heap_search__run(struct heap_search *search, uint32_t spaces);
bool heap_search__has_found(const struct heap_search *search, uint64_t address);
void heap_search__free(struct heap_search *search);
/* What such an error means, as a clause for the user. */
const char *heap_search__explain(int err);
