/* How the runtime records the extent of a method or a funclet on x86-64. */
#pragma once

#include "base/memory.h"

/* Addresses are relative to the image or the code heap. */
struct runtime_function {
	uint32_t begin, end, unwind_info;
};

static inline uint64_t runtime_function__end(const struct runtime_function *function,
					     const struct memory *memory UNUSED,
					     uint64_t base UNUSED)
{
	return function->end;
}

/* The operations of unwind codes that take stack, or more than one 16-bit slot. */
enum {
	UNWIND_PUSH = 0,
	UNWIND_ALLOC_LARGE = 1,
	UNWIND_ALLOC_SMALL = 2,
	UNWIND_SAVE = 4,
	UNWIND_SAVE_FAR = 5,
	UNWIND_SAVE_XMM = 8,
	UNWIND_SAVE_XMM_FAR = 9,
	UNWIND_SET_FP_LARGE = 11,
};

/*
 * Code for on-stack replacement starts inside its predecessor's frame, which its unwind codes
 * describe as built before its first instruction. Returns the size of that; 0 for other code.
 */
static inline uint32_t unwind_info__inherited_frame(const struct memory *memory, uint64_t address)
{
	uint16_t slots[UINT8_MAX + 2] = { 0 };
	uint8_t header[4];
	uint32_t inherited = 0;

	if (!memory__read(memory, address, header, sizeof(header)) ||
	    !memory__read(memory, address + sizeof(header), slots, header[2] * sizeof(*slots)))
		return 0;
	for (size_t i = 0; i < header[2]; i++) {
		uint32_t operation = slots[i] >> 8 & 15, info = slots[i] >> 12, size = 0;
		bool is_before_code = (slots[i] & 0xff) == 0;

		switch (operation) {
		case UNWIND_PUSH:
			size = 8;
			break;
		case UNWIND_ALLOC_SMALL:
			size = 8 * (info + 1);
			break;
		case UNWIND_ALLOC_LARGE:
			size = info ? slots[i + 1] | (uint32_t)slots[i + 2] << 16
				    : 8u * slots[i + 1];
			i += info ? 2 : 1;
			break;
		case UNWIND_SAVE:
		case UNWIND_SAVE_XMM:
			i += 1;
			break;
		case UNWIND_SAVE_FAR:
		case UNWIND_SAVE_XMM_FAR:
		case UNWIND_SET_FP_LARGE:
			i += 2;
			break;
		default:
			break;
		}
		inherited += is_before_code ? size : 0;
	}
	return inherited;
}
