/* The heaps that the JIT writes to: from an address to the code around it and its MethodDesc. */
#pragma once

#include "clr/code/code_ranges.h"
#include "clr/code/found_code.h"

/* Fills in all of @found but its method's text. False if the heap cannot be read. */
bool code_heap__find(const struct code_ranges *ranges, const struct range_section *section,
		     uint64_t address, struct found_code *found);
