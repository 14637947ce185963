/* Where static fields are kept. */
#pragma once

#include "clr/heap/types.h"

/*
 * The address of a STORAGE_STATIC @field of @type, or 0 if it has no storage yet. Those that hold
 * references lie in pinned arrays, unless the type can be unloaded.
 */
uint64_t clr_static__address(const struct clr_types *types, struct peek *peek,
			     const struct clr_type *type, const struct clr_field *field);
