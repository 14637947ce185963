/* The sync blocks: one for each object that needs more than its header holds. Needs CLR_LOCKS. */
#pragma once

#include "clr/layout.h"

struct sync_entry {
	uint64_t block, object;
};

struct sync_entry sync_table__entry(const struct clr_layout *layout, struct peek *peek,
				    uint32_t index);

/*
 * The object whose Monitor is the Lock at @lock, as from .NET 11 on; 0 if it is a Lock in its own
 * right. Good only between collections. It makes a few small reads for each block.
 */
uint64_t sync_table__object_of_lock(const struct clr_layout *layout, struct peek *peek,
				    uint64_t lock);
