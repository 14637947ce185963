/* From an object to a static field that holds it, without walking the heap. Needs CLR_LOADER. */
#pragma once

#include "clr/heap/types.h"

struct indexed_static {
	uint64_t address, type;
	uint32_t row;
};

/* The statics that had storage when it was built. All zeroes is an empty one. */
struct static_index {
	VEC(struct indexed_static) all; /* by address */
};

/* Replaces what @index held, with as much as can be read by @deadline_ns. */
void static_index__build(struct static_index *index, const struct clr_types *types,
			 int64_t deadline_ns);

/* A static that holds @object, or NULL. Good only between collections. */
const struct indexed_static *static_index__find(const struct static_index *index,
						const struct memory *memory, uint64_t object);

/* As in Bank.Ledger; NULL if it is no longer where it was. Free the result. */
char *indexed_static__name(const struct indexed_static *slot, struct clr_modules *modules);
