/* How the runtime records the extent of a method or a funclet. */
#pragma once

#ifdef ARCH_ARM64
#include "clr/code/runtime_function_arm64.h"
#else
#include "clr/code/runtime_function_x86_64.h"
#endif

/* In a sorted list, the index of the first function that begins after @relative. */
static inline size_t runtime_functions__after(const struct runtime_function *functions,
					      size_t count, uint64_t relative)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (functions[middle].begin <= relative)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
