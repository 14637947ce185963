/* How the runtime records the extent of a method or a funclet on x86-64. */
#pragma once

#include "base/util.h"

/* Addresses are relative to the image or the code heap. */
struct runtime_function {
	uint32_t begin, end, unwind_info;
};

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
