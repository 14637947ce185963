/* As much of the A64 instruction set as it takes to follow addresses and the stack. */
#pragma once

#include "base/util.h"

#define INSTRUCTION_SIZE 4

enum {
	A64_FP = 29,
	A64_LR = 30,
	A64_SP = 31, /* or the zero register */
	A64_REGISTERS,
};

#define A64_BIT(number) (1u << (number))

static inline uint32_t a64__field(uint32_t word, int low, int width)
{
	return word >> low & (A64_BIT(width) - 1);
}

static inline int64_t a64__signed_field(uint32_t word, int low, int width)
{
	uint32_t sign = A64_BIT(width - 1);

	return (int64_t)(a64__field(word, low, width) ^ sign) - sign;
}

/* The register that is written, loaded or stored. */
static inline uint32_t a64__target(uint32_t word)
{
	return a64__field(word, 0, 5);
}

/* The first that is read, or the base of an address. */
static inline uint32_t a64__source(uint32_t word)
{
	return a64__field(word, 5, 5);
}

static inline uint32_t a64__second_source(uint32_t word)
{
	return a64__field(word, 16, 5);
}

static inline bool a64__is_jump(uint32_t word)
{
	return word >> 26 == 0x05; /* b */
}

static inline bool a64__is_direct_call(uint32_t word)
{
	return word >> 26 == 0x25; /* bl */
}

/* Of either of those, at @address. */
static inline uint64_t a64__destination(uint32_t word, uint64_t address)
{
	return address + a64__signed_field(word, 0, 26) * INSTRUCTION_SIZE;
}

static inline bool a64__is_call(uint32_t word)
{
	return a64__is_direct_call(word) || (word & 0xfeff0000) == 0xd63f0000; /* blr, blraa */
}

static inline bool a64__is_return(uint32_t word)
{
	return (word & 0xffff0000) == 0xd65f0000; /* ret, retaa */
}

static inline bool a64__is_indirect_jump(uint32_t word)
{
	return (word & 0xfeff0000) == 0xd61f0000; /* br, braa */
}

/* b.cond; cbz, cbnz, tbz and tbnz. */
static inline bool a64__is_conditional(uint32_t word)
{
	return (word & 0xff000010) == 0x54000000 || (word & 0x7c000000) == 0x34000000;
}

static inline uint64_t a64__conditional_destination(uint32_t word, uint64_t address)
{
	int width = (word & 0x7e000000) == 0x36000000 ? 14 : 19;

	return address + a64__signed_field(word, 5, width) * INSTRUCTION_SIZE;
}

/* Whether the next instruction is reached only from elsewhere. */
static inline bool a64__ends_block(uint32_t word)
{
	return a64__is_jump(word) || a64__is_indirect_jump(word) || a64__is_return(word);
}

static inline bool a64__is_branch(uint32_t word)
{
	return a64__ends_block(word) || a64__is_call(word) || a64__is_conditional(word);
}

/* adr and adrp. */
static inline bool a64__takes_address(uint32_t word)
{
	return (word & 0x1f000000) == 0x10000000;
}

static inline uint64_t a64__address_taken(uint32_t word, uint64_t address)
{
	int64_t distance = a64__signed_field(word, 5, 19) * 4 + a64__field(word, 29, 2);

	return word >> 31 ? (address & ~0xfffULL) + distance * 0x1000 : address + distance;
}

/* add or sub of 64 bits with a constant, which is also how sp is copied. */
static inline bool a64__adds_constant(uint32_t word, int64_t *addend)
{
	int64_t size = (int64_t)a64__field(word, 10, 12) << 12 * a64__field(word, 22, 1);

	*addend = a64__field(word, 30, 1) ? -size : size;
	return (word & 0xbf800000) == 0x91000000;
}

/* A load or a store whose address is a register and a constant. */
struct a64_access {
	uint32_t base;
	int64_t offset;
	int64_t base_moves_by;
	uint32_t size; /* of each register */
	bool is_load, is_vector, is_pair;
	uint32_t first, second; /* the registers that it transfers */
};

bool a64__decode_access(uint32_t word, struct a64_access *access);

/* A bit for each general register that it may change, with A64_SP for the stack pointer. */
uint32_t a64__written(uint32_t word);

/* What a register is known to hold, in code that is read from top to bottom. */
struct a64_value {
	enum a64_kind {
		A64_UNKNOWN,
		A64_NUMBER,
		A64_ADDRESS,
		A64_WORD_ARRAY, /* an address, plus an unknown number of words */
		A64_GLOBAL,	/* the word that was loaded from an address */
		A64_MEMBER,	/* the word that was loaded from an offset in a struct */
		A64_RESULT,	/* for a user's own purposes */
	} kind;
	uint64_t number;
};

struct a64_registers {
	struct a64_value values[A64_REGISTERS];
};

/* The address of the global that @word loads or stores, or 0. Fills in @access. */
uint64_t a64_registers__global(const struct a64_registers *registers, uint32_t word,
			       struct a64_access *access);
/* Runs the instruction at @address. Branches are passed over. */
void a64_registers__run(struct a64_registers *registers, uint32_t word, uint64_t address);
