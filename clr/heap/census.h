/* Which types fill a copy of gen0 memory that threads have just allocated from. */
#pragma once

#include "base/cursor.h"
#include "clr/heap/types.h"

struct census_row {
	const struct clr_type *type;
	uint64_t bytes;
};

struct census {
	VEC(struct census_row) rows;
	uint64_t bytes;
};

void census__add(struct census *census, const struct clr_type *type, uint64_t bytes);

/* @copy starts and ends where an object does. False if it holds something else than objects. */
bool census__add_objects(struct census *census, struct clr_types *types, struct cursor copy);
