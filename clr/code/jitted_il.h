/* From an address in code that the JIT compiled to its place in the method's IL. */
#pragma once

#include "clr/code/debug_info.h"
#include "clr/code/found_code.h"
#include "clr/modules.h"

/* @found is the tables' answer for @address. Needs LAYOUT_DEBUG_INFO. */
bool jitted_il__find(struct clr_modules *modules, const struct found_code *found, uint64_t address,
		     struct il_position *position);
