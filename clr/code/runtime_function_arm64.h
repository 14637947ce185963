/* How the runtime records the extent of a method or a funclet on arm64. */
#pragma once

#include "base/instruction_arm64.h"
#include "base/memory.h"

/* Addresses are relative to the image or the code heap. */
struct runtime_function {
	uint32_t begin, unwind_info;
};

#define UNWIND_INFO_IS_PACKED 3 /* if any of these is set, it is the data and not its address */

/* The length is with the unwind data. A function whose data cannot be read is empty. */
static inline uint64_t runtime_function__end(const struct runtime_function *function,
					     const struct memory *memory, uint64_t base)
{
	uint64_t length = a64__field(function->unwind_info, 2, 11);

	if (!(function->unwind_info & UNWIND_INFO_IS_PACKED))
		length = a64__field(
			peek__u32(&(struct peek){ memory }, base + function->unwind_info), 0, 18);
	return function->begin + length * INSTRUCTION_SIZE;
}

/* Code for on-stack replacement links its own frame record to the caller's, so none is needed. */
static inline uint32_t unwind_info__inherited_frame(const struct memory *memory UNUSED,
						    uint64_t address UNUSED)
{
	return 0;
}
