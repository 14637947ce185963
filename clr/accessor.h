/*
 * Some of the runtime's variables are listed nowhere, but a short function reads them. This finds
 * them in its machine code.
 */
#pragma once

#include "base/memory.h"

#define ACCESSOR_LIMIT 8

/* In the order in which the code mentions them, without repeats. */
struct accessor {
	struct accessor_global {
		uint64_t address;
		bool is_word_load; /* its 64 bits are loaded, as those of a GOT entry would be */
	} globals[ACCESSOR_LIMIT];
	size_t global_count;
	/* An array of words that it indexes, where that can be told. Then it is not in @globals. */
	uint64_t word_array;
	/* The offsets of the members of a struct that it adds up. */
	uint32_t summed[ACCESSOR_LIMIT];
	size_t summed_count;
	/* The first constant that it passes as a first argument, and global as a second. */
	uint64_t constant_argument;
	struct accessor_global global_argument;
};

/* For the decoder of each architecture. */
static inline void accessor__add_global(struct accessor *accessor, struct accessor_global global)
{
	for (size_t i = 0; i < accessor->global_count; i++)
		if (accessor->globals[i].address == global.address)
			return;
	if (accessor->global_count < ACCESSOR_LIMIT)
		accessor->globals[accessor->global_count++] = global;
}

static inline void accessor__add_summed(struct accessor *accessor, uint32_t offset)
{
	for (size_t i = 0; i < accessor->summed_count; i++)
		if (accessor->summed[i] == offset)
			return;
	if (accessor->summed_count < ACCESSOR_LIMIT)
		accessor->summed[accessor->summed_count++] = offset;
}

/* Reads the start of the function at @address, which may run on into the next. */
void accessor__decode(struct accessor *accessor, const struct memory *memory, uint64_t address);

/* Where a global is that the code does not load whole, unless from the GOT, to get its address. */
static inline uint64_t accessor_global__resolve(struct accessor_global global, struct peek *peek)
{
	peek->failed |= !global.address;
	return global.is_word_load ? peek__u64(peek, global.address) : global.address;
}

/* The first global that a longer function loads whole and at once tests for zero, or 0. */
uint64_t accessor__find_tested_global(const struct memory *memory, uint64_t address);
