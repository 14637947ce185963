/* How the runtime records the extent of a method or a funclet on x86-64. */
#pragma once

#include "base/memory.h"

/* Addresses are relative to the image or the code heap. */
struct runtime_function {
	uint32_t begin, end, unwind_info;
};

/*
 * Code for on-stack replacement starts inside its predecessor's frame, so the last of its unwind
 * codes says that rbp was pushed before its first instruction.
 */
static inline bool unwind_info__is_osr(const struct memory *memory, uint64_t address)
{
	const uint16_t push_rbp_at_0 = 0x5000;
	uint8_t header[4];
	uint16_t last;

	return memory__read(memory, address, header, sizeof(header)) && header[2] &&
	       memory__read(memory, address + sizeof(header) + 2 * (header[2] - 1ULL), &last,
			    sizeof(last)) &&
	       last == push_rbp_at_0;
}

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
