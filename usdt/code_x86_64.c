/* Reading the runtime's x86-64 code: who tests a tracepoint, and where a probe is harmless. */
#include "usdt/decoder_x86_64.h"
#include "usdt/locate.h"

#define PROLOGUE_INSTRUCTION_LIMIT 32
#define MEMBER_READ_REACH 32
#define HELPER_SIZE 32
#define INITIALISED_AFTER_VALUE 4

const int code_machine = EM_X86_64;
const uint32_t code_relative_relocation = R_X86_64_RELATIVE;
const uint8_t code_breakpoint[] = { 0xcc };
const size_t code_breakpoint_size = sizeof(code_breakpoint);

/* True if the next few instructions compare or load [register + @member]. */
static bool reads_member_soon(struct cursor code, uint64_t member)
{
	for (size_t i = 0; i + 4 <= MIN(code.size, MEMBER_READ_REACH); i++) {
		const uint8_t *at = code.data + i;
		bool has_index_byte = (at[1] & 7) == 4;

		if ((at[0] == 0x83 || at[0] == 0x8b) && at[1] >> 6 == 1 &&
		    at[2 + has_index_byte] == member)
			return true;
	}
	return false;
}

/*
 * The first offset from @at on whose instruction, if it has an operand [rip+x] after two bytes,
 * leads to one of the @span + 1 addresses from @lowest on. Few do, so this is the hot loop.
 */
static size_t find_operand(const struct elf_section *text, size_t at, uint64_t lowest,
			   uint64_t span)
{
	const uint8_t *code = text->bytes.data;
	uint64_t bias = text->address + 6 - lowest;
	size_t end = MAX(text->bytes.size, 6) - 6;

#pragma GCC unroll 8
	for (; at < end; at++) {
		int32_t displacement;

		memcpy(&displacement, code + at + 2, sizeof(displacement));
		if (bias + at + displacement <= span)
			break;
	}
	return at;
}

void code__each_global_read(const struct elf_section *text, uint64_t low, uint64_t high,
			    uint64_t member,
			    void (*visit)(void *context, uint64_t instruction, uint64_t global),
			    void *context)
{
	const uint8_t *code = text->bytes.data;
	uint64_t lowest = low - member - 1; /* that an operand can have and still stand for @low */

	/* Matching bytes is many times faster than decoding megabytes of instructions. */
	for (size_t i = 0;
	     (i = find_operand(text, i, lowest, high - lowest)) + 7 <= text->bytes.size; i++) {
		bool is_compare, is_load, is_address;
		int32_t displacement;
		uint64_t global;

		if ((code[i + 1] & 0xc7) != 0x05) /* [rip+x] */
			continue;
		is_compare = code[i] == 0x83 && code[i + 1] == 0x3d && code[i + 6] == 0; /* clang */
		is_load = code[i] == 0x8b;						 /* gcc */
		is_address =
			code[i] == 0x8d; /* lea, which the linker makes of a load from the GOT */
		if (!is_compare && !is_load && !is_address)
			continue;
		memcpy(&displacement, code + i + 2, sizeof(displacement));
		global = text->address + i + (is_compare ? 7 : 6) + displacement;
		global += is_address ? member : 0;
		if (global < low || global > high)
			continue;
		if (!is_address ||
		    reads_member_soon(cursor__over(code + i + 6, text->bytes.size - i - 6), member))
			visit(context, text->address + i, global);
	}
}

/*
 * What arch/x86/kernel/uprobes.c emulates. Anything else is single-stepped, which is several times
 * slower and leaves an [uprobes] mapping in the process for good.
 */
static bool is_emulated(const cs_insn *instruction)
{
	const uint8_t *bytes = instruction->bytes;
	bool is_push = (bytes[bytes[0] == 0x41] & 0xf8) == 0x50;
	bool is_branch =
		(bytes[0] & 0xf0) == 0x70 || (bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80);

	return is_push || is_branch || bytes[0] == 0xe8 || bytes[0] == 0xe9 || bytes[0] == 0xeb ||
	       bytes[0] == 0x90;
}

static bool is_scratch_register(const cs_x86_op *operand)
{
	static const x86_reg scratch[] = {
		X86_REG_RAX, X86_REG_EAX, X86_REG_R10, X86_REG_R10D, X86_REG_R11, X86_REG_R11D,
	};

	for (size_t i = 0; i < ARRAY_SIZE(scratch); i++)
		if (operand->type == X86_OP_REG && operand->reg == scratch[i])
			return true;
	return false;
}

/* Only instructions known to leave the arguments alone may come before the probe. */
static bool step_over(const cs_insn *instruction, uint32_t *stack_used)
{
	const cs_x86_op *target = &instruction->detail->x86.operands[0], *source = target + 1;

	switch (instruction->id) {
	case X86_INS_CMP:
	case X86_INS_TEST:
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
		return true;
	case X86_INS_MOV:
	case X86_INS_LEA:
	case X86_INS_XOR:
		return is_scratch_register(target) ||
		       (target->type == X86_OP_MEM && target->mem.base == X86_REG_RSP &&
			target->mem.disp < *stack_used);
	case X86_INS_SUB:
		if (target->type != X86_OP_REG || target->reg != X86_REG_RSP ||
		    source->type != X86_OP_IMM || source->imm < 0 || source->imm % 8 ||
		    source->imm > STACK_USED_LIMIT - *stack_used)
			return false;
		*stack_used += source->imm;
		return true;
	default:
		return false;
	}
}

static void place_probe(struct decoder *decoder, struct usdt_site *site)
{
	const cs_insn *instruction;

	for (int i = 0; i < PROLOGUE_INSTRUCTION_LIMIT && (instruction = decoder__next(decoder));
	     i++) {
		if (is_emulated(instruction)) {
			site->probe = instruction->address;
			return;
		}
		if (!step_over(instruction, &site->stack_used))
			return;
	}
}

void code__place_probes(const struct elf_section *text, struct usdt_sites *sites)
{
	struct decoder decoder;

	if (!decoder__open(&decoder))
		return;
	vec_for_each(site, &sites->all) {
		decoder__seek(&decoder, text, site->function, site->function_size);
		place_probe(&decoder, site);
	}
	decoder__close(&decoder);
}

/* The global that "cmp [rip+x], 0" tests with an operand of @size bytes, or 0. */
static uint64_t tested_global(const cs_insn *instruction, uint8_t size)
{
	const cs_x86_op *operand = instruction->detail->x86.operands;

	if (instruction->id != X86_INS_CMP || operand[0].size != size ||
	    operand[1].type != X86_OP_IMM || operand[1].imm != 0)
		return 0;
	return decoder__global(instruction, operand);
}

/* The first function called before the tracepoint's state is tested, or 0. */
static uint64_t find_early_callee(struct decoder *decoder, const struct usdt_site *site)
{
	const cs_insn *instruction;

	for (int i = 0; i < PROLOGUE_INSTRUCTION_LIMIT && (instruction = decoder__next(decoder));
	     i++) {
		const cs_x86_op *operand = instruction->detail->x86.operands;

		if (cs_insn_group(decoder->handle, instruction, CS_GRP_JUMP) ||
		    (site->state && tested_global(instruction, sizeof(int)) == site->state))
			break;
		if (instruction->id == X86_INS_CALL)
			return operand->type == X86_OP_IMM ? operand->imm : 0;
	}
	return 0;
}

uint64_t code__find_event_log(const struct elf_section *text, const struct usdt_site *site)
{
	uint64_t initialised = 0, value = 0;
	const cs_insn *instruction;
	struct decoder decoder;

	if (!decoder__open(&decoder))
		return 0;
	decoder__seek(&decoder, text, site->function, site->function_size);
	decoder__seek(&decoder, text, find_early_callee(&decoder, site), HELPER_SIZE);
	while (!value && (instruction = decoder__next(&decoder))) {
		initialised = initialised ?: tested_global(instruction, sizeof(uint8_t));
		value = tested_global(instruction, sizeof(uint32_t));
	}
	decoder__close(&decoder);
	return initialised == value + INITIALISED_AFTER_VALUE ? value : 0;
}

bool code__next_branch(struct cursor *code, uint64_t address, enum branch_kind kind,
		       uint64_t *target)
{
	static const uint8_t opcodes[] = {
		[BRANCH_CALL] = 0xe8, [BRANCH_JUMP] = 0xe9, [BRANCH_SHORT_JUMP] = 0xeb
	};
	size_t width = kind == BRANCH_SHORT_JUMP ? sizeof(int8_t) : sizeof(int32_t);
	const uint8_t *found = NULL;
	struct cursor operand;

	if (cursor__left(code) > width)
		found = memchr(code->data + code->at, opcodes[kind], cursor__left(code) - width);
	if (!found)
		return false;
	code->at = found + 1 - code->data;
	operand = *code;
	*target = address + code->at + width +
		  (kind == BRANCH_SHORT_JUMP ? (int8_t)cursor__u8(&operand)
					     : (int32_t)cursor__u32(&operand));
	return true;
}
