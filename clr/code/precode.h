/* A method's entry point is a small stub, its precode, which leads to whatever tier it has now. */
#pragma once

#include "base/memory.h"

/* The MethodDesc of the precode at @address, or 0 if none is there. */
uint64_t precode__method(const struct memory *memory, uint64_t address);
