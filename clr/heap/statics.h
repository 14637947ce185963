/* Where static fields are kept. */
#pragma once

#include "clr/heap/types.h"

/*
 * The address of a STORAGE_STATIC @field of @type, or 0 if it has no storage yet. Those that hold
 * references lie in pinned arrays, unless the type can be unloaded.
 */
uint64_t clr_static__address(const struct clr_types *types, struct peek *peek,
			     struct clr_type *type, const struct clr_field *field);

/* A thread static that holds no reference, from .NET 11 on. All zeroes has no storage yet. */
struct thread_static {
	uint32_t index, offset;
};

/* These need CLR_LOCKS. @type may be NULL, and must not be one that can be unloaded. */
struct thread_static thread_static__find(struct clr_types *types, struct peek *peek,
					 struct clr_type *type, const char *field);
/* Whether it is on the GC heap, so that its address is good only between collections. */
bool thread_static__can_move(struct thread_static variable);
/* Where it is for the Thread at @thread; 0 if that has not used it yet. */
uint64_t thread_static__address(struct thread_static variable, const struct clr_layout *layout,
				struct peek *peek, uint64_t thread);
