#include "base/cursor.h"
#include "base/instruction_arm64.h"
#include "clr/accessor.h"

#define CODE_SIZE 192
#define LONG_CODE_SIZE 512

static void note_summand(struct accessor *accessor, struct a64_value value)
{
	if (value.kind == A64_MEMBER)
		accessor__add_summed(accessor, value.number);
}

/* An address may be only that of a page, so a global counts once it is read. */
static void note_read(struct accessor *accessor, struct a64_value base, int64_t offset,
		      bool is_word_load)
{
	if (base.kind == A64_ADDRESS)
		accessor__add_global(
			accessor, (struct accessor_global){ base.number + offset, is_word_load });
	else if (base.kind == A64_WORD_ARRAY && !accessor->word_array)
		accessor->word_array = base.number + offset;
}

static void note_operands(struct accessor *accessor, const struct a64_value *values, uint32_t word)
{
	struct a64_value first = values[a64__source(word)],
			 second = values[a64__second_source(word)];
	struct a64_access access;

	if (a64__decode_access(word, &access) && access.is_load) {
		note_read(accessor, first, access.offset, access.size == sizeof(uint64_t));
	} else if ((word & 0xffe01c00) == 0xf8601800 &&
		   first.kind == A64_ADDRESS) { /* [x, w, #3] */
		note_read(accessor, (struct a64_value){ A64_WORD_ARRAY, first.number }, 0, true);
	} else if ((word & 0xffe00c00) == 0x9a800000) { /* csel, between two places to read */
		note_read(accessor, first, 0, false);
		note_read(accessor, second, 0, false);
	} else if ((word & 0xffe0fc00) == 0x8b000000) { /* add */
		note_summand(accessor, first);
		note_summand(accessor, second);
	}
}

static void note_arguments(struct accessor *accessor, const struct a64_value *in)
{
	if (accessor->global_argument.address || in[0].kind != A64_NUMBER ||
	    (in[1].kind != A64_GLOBAL && in[1].kind != A64_ADDRESS))
		return;
	accessor->constant_argument = in[0].number;
	accessor->global_argument =
		(struct accessor_global){ in[1].number, in[1].kind == A64_GLOBAL };
}

void accessor__decode(struct accessor *accessor, const struct memory *memory, uint64_t address)
{
	uint8_t bytes[CODE_SIZE];
	struct cursor code =
		cursor__over(bytes, memory->read(memory, address, bytes, sizeof(bytes)));
	struct a64_registers registers = { 0 };

	*accessor = (struct accessor){ 0 };
	for (; cursor__left(&code) >= INSTRUCTION_SIZE; address += INSTRUCTION_SIZE) {
		uint32_t word = cursor__u32(&code);

		note_operands(accessor, registers.values, word);
		if (a64__is_direct_call(word) || a64__is_jump(word))
			note_arguments(accessor, registers.values);
		a64_registers__run(&registers, word, address);
	}
}

uint64_t accessor__find_tested_global(const struct memory *memory, uint64_t address)
{
	uint8_t bytes[LONG_CODE_SIZE];
	struct cursor code =
		cursor__over(bytes, memory->read(memory, address, bytes, sizeof(bytes)));
	struct a64_registers registers = { 0 };

	for (; cursor__left(&code) >= INSTRUCTION_SIZE; address += INSTRUCTION_SIZE) {
		uint32_t word = cursor__u32(&code);
		struct a64_value tested = registers.values[a64__source(word)];

		if ((word & 0xfffffc1f) == 0xf100001f && tested.kind == A64_GLOBAL) /* cmp x, #0 */
			return tested.number;
		a64_registers__run(&registers, word, address);
	}
	return 0;
}
