/* What the runtime has loaded: its assemblies, and their types. Needs CLR_LOADER. */
#pragma once

#include "clr/heap/types.h"

struct loaded {
	VEC(uint64_t) all;
};

/* How many assemblies there are, or 0 if their list cannot be read. */
size_t loader__count(const struct clr_types *types);

/* Adds the Module of each assembly. False if the list cannot be read, or lacks the core library. */
bool loader__modules(const struct clr_types *types, struct loaded *modules);

/*
 * Adds the MethodTables of the types that @module defines, and of the generic instances and arrays
 * that it owns. The runtime goes on loading meanwhile, so the newest can be missing.
 */
void loader__types(const struct clr_types *types, uint64_t module, struct loaded *tables);
