#include "base/instruction_arm64.h"

/* x0 to x18, and the link register. */
#define LOST_IN_A_CALL (0x7ffff | A64_BIT(A64_LR))

static bool is_access(uint32_t word)
{
	return (word & 0x0a000000) == 0x08000000;
}

/* @mode is 1 to move the base afterwards, and 3 to do so first. */
static void set_offset(struct a64_access *access, uint32_t mode, int64_t offset)
{
	access->offset = mode == 1 ? 0 : offset;
	access->base_moves_by = mode & 1 ? offset : 0;
}

bool a64__decode_access(uint32_t word, struct a64_access *access)
{
	uint32_t width = a64__field(word, 30, 2), operation = a64__field(word, 22, 2);

	*access = (struct a64_access){
		.base = a64__source(word),
		.size = 1u << width,
		.is_load = operation & 1,
		.is_vector = a64__field(word, 26, 1),
		.first = a64__target(word),
	};
	if ((word & 0x3fbffc00) == 0x089ffc00) /* ldar, stlr */
		return true;
	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		access->size = 4u << (access->is_vector ? width : width / 2);
		access->is_pair = true;
		access->second = a64__field(word, 10, 5);
		set_offset(access, a64__field(word, 23, 2),
			   a64__signed_field(word, 15, 7) * access->size);
		return true;
	}
	if (operation & 2 && access->is_vector)
		access->size = 16;
	else if (operation & 2) /* it extends the sign */
		access->is_load = true;
	if ((word & 0x3b000000) == 0x39000000) /* the offset is scaled */
		access->offset = (int64_t)a64__field(word, 10, 12) * access->size;
	else if ((word & 0x3b200000) == 0x38000000)
		set_offset(access, a64__field(word, 10, 2), a64__signed_field(word, 12, 9));
	else
		return false;
	return true;
}

/* Where the number 31 is the zero register. */
static uint32_t general(uint32_t number)
{
	return A64_BIT(number) & ~A64_BIT(A64_SP);
}

static uint32_t written_by_access(uint32_t word)
{
	struct a64_access access;
	uint32_t written;

	if (a64__decode_access(word, &access)) {
		written = access.base_moves_by ? A64_BIT(access.base) : 0;
		if (access.is_load && !access.is_vector)
			written |= general(access.first) |
				   (access.is_pair ? general(access.second) : 0);
		return written;
	}
	if ((word & 0x3b200c00) == 0x38200800) /* indexed by a register */
		return a64__field(word, 22, 2) && !access.is_vector ? general(access.first) : 0;
	/* Atomics, literals, and lists of vectors: all that they could write. */
	return general(access.first) | A64_BIT(access.base) | general(a64__field(word, 10, 5)) |
	       general(a64__second_source(word));
}

static uint32_t written_by_vector_unit(uint32_t word)
{
	bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	uint32_t operation = a64__field(word, 16, 3);
	bool reads_general = operation == 2 || operation == 3 || operation == 7;
	bool extracts = (word & 0xbfe0ec00) == 0x0e002c00; /* umov, smov */

	return (converts && !reads_general) || extracts ? general(a64__target(word)) : 0;
}

uint32_t a64__written(uint32_t word)
{
	bool sets_flags = a64__field(word, 29, 1);
	uint32_t target = a64__target(word);

	if (a64__is_call(word))
		return LOST_IN_A_CALL;
	if (is_access(word))
		return written_by_access(word);
	if ((word & 0x1c000000) == 0x14000000) /* branches, hints and barriers, or mrs */
		return (word & 0xffe00000) == 0xd5200000 ? general(target) : 0;
	if ((word & 0x0e000000) == 0x0e000000)
		return written_by_vector_unit(word);
	if ((word & 0x1f000000) == 0x11000000 || (word & 0x1fe00000) == 0x0b200000) /* add, sub */
		return sets_flags ? general(target) : A64_BIT(target);
	if ((word & 0x1f800000) == 0x12000000) /* and, orr, eor and ands, with a constant */
		return a64__field(word, 29, 2) == 3 ? general(target) : A64_BIT(target);
	return general(target);
}

uint64_t a64_registers__global(const struct a64_registers *registers, uint32_t word,
			       struct a64_access *access)
{
	if (!a64__decode_access(word, access) ||
	    registers->values[access->base].kind != A64_ADDRESS)
		return 0;
	return registers->values[access->base].number + access->offset;
}

static struct a64_value loaded(const struct a64_registers *registers,
			       const struct a64_access *access)
{
	struct a64_value base = registers->values[access->base];

	if (!access->is_load || access->is_vector || access->is_pair ||
	    access->size != sizeof(uint64_t) || access->base_moves_by || access->base >= A64_FP)
		return (struct a64_value){ 0 };
	if (base.kind == A64_ADDRESS)
		return (struct a64_value){ A64_GLOBAL, base.number + access->offset };
	return (struct a64_value){ A64_MEMBER, access->offset };
}

/* movn, movz and movk. */
static struct a64_value moved(struct a64_value before, uint32_t word)
{
	uint32_t shift = 16 * a64__field(word, 21, 2), operation = a64__field(word, 29, 2);
	uint64_t number = (uint64_t)a64__field(word, 5, 16) << shift;

	if (operation == 3 && before.kind != A64_NUMBER)
		return (struct a64_value){ 0 };
	if (operation == 3)
		number |= before.number & ~(0xffffULL << shift);
	else if (operation == 0)
		number = ~number;
	return (struct a64_value){ A64_NUMBER, word >> 31 ? number : (uint32_t)number };
}

static struct a64_value result_of(const struct a64_registers *registers, uint32_t word,
				  uint64_t address)
{
	struct a64_value source = registers->values[a64__source(word)];
	uint32_t second = a64__second_source(word);
	struct a64_access access;
	int64_t addend;

	if (a64__takes_address(word))
		return (struct a64_value){ A64_ADDRESS, a64__address_taken(word, address) };
	if (a64__adds_constant(word, &addend) && source.kind == A64_ADDRESS)
		return (struct a64_value){ A64_ADDRESS, source.number + addend };
	if ((word & 0xffe01c00) == 0x8b200c00 && source.kind == A64_ADDRESS) /* add, sxtw #3 */
		return (struct a64_value){ A64_WORD_ARRAY, source.number };
	if ((word & 0x1f800000) == 0x12800000)
		return moved(registers->values[a64__target(word)], word);
	if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* mov */
		return second == A64_SP ? (struct a64_value){ A64_NUMBER }
					: registers->values[second];
	return a64__decode_access(word, &access) ? loaded(registers, &access)
						 : (struct a64_value){ 0 };
}

void a64_registers__run(struct a64_registers *registers, uint32_t word, uint64_t address)
{
	struct a64_value result = result_of(registers, word, address);
	uint32_t written = a64__written(word);

	for (uint32_t left = written; left; left &= left - 1)
		registers->values[__builtin_ctz(left)] = (struct a64_value){ 0 };
	if (written == general(a64__target(word)) && written)
		registers->values[a64__target(word)] = result;
}
