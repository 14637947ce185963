#include <capstone/capstone.h>

#include "clr/accessor.h"

#define CODE_SIZE 192
#define LONG_CODE_SIZE 512
#define DECODED_KEPT 64

static struct accessor_global global_of(const cs_insn *instruction, const cs_x86_op *op)
{
	return (struct accessor_global){
		instruction->address + instruction->size + op->mem.disp,
		instruction->id == X86_INS_MOV && op->size == sizeof(uint64_t),
	};
}

static void note_operands(struct accessor *accessor, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
		if (op->type != X86_OP_MEM)
			continue;
		if (op->mem.base == X86_REG_RIP)
			accessor__add_global(accessor, global_of(instruction, op));
		else if (instruction->id == X86_INS_ADD)
			accessor__add_summed(accessor, op->mem.disp);
	}
}

static bool sets(const cs_insn *instruction, x86_reg target, x86_op_type source)
{
	const cs_x86 *x86 = &instruction->detail->x86;

	return (instruction->id == X86_INS_MOV || instruction->id == X86_INS_LEA) &&
	       x86->operands[0].type == X86_OP_REG && x86->operands[0].reg == target &&
	       x86->operands[1].type == source;
}

static void note_arguments(struct accessor *accessor, const cs_insn *instruction)
{
	const cs_x86_op *source = &instruction->detail->x86.operands[1];

	if (!accessor->constant_argument && sets(instruction, X86_REG_EDI, X86_OP_IMM))
		accessor->constant_argument = source->imm;
	if (!accessor->global_argument.address && sets(instruction, X86_REG_RSI, X86_OP_MEM) &&
	    source->mem.base == X86_REG_RIP)
		accessor->global_argument = global_of(instruction, source);
}

/* Returns how many instructions it has put in @instructions, to be freed with cs_free(). */
static size_t disassemble(const uint8_t *code, size_t size, uint64_t address,
			  cs_insn **instructions)
{
	size_t count;
	csh decoder;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return 0;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	count = cs_disasm(decoder, code, size, address, 0, instructions);
	cs_close(&decoder);
	return count;
}

struct decoded {
	uint8_t code[CODE_SIZE];
	size_t size;
	uint64_t address;
	struct accessor accessor;
};

static void decode(struct decoded *function)
{
	cs_insn *instructions;
	size_t count =
		disassemble(function->code, function->size, function->address, &instructions);

	for (size_t i = 0; i < count; i++) {
		note_operands(&function->accessor, &instructions[i]);
		note_arguments(&function->accessor, &instructions[i]);
	}
	if (count)
		cs_free(instructions, count);
}

/* Processes of one runtime have the same code at other addresses, and decoding it is slow. */
static const struct decoded *decode_once(const struct decoded *function)
{
	static struct decoded recent[DECODED_KEPT];
	static size_t count;
	struct decoded *known;

	for (known = recent; known < recent + MIN(count, DECODED_KEPT); known++)
		if (known->size == function->size &&
		    memcmp(known->code, function->code, function->size) == 0)
			return known;
	known = &recent[count++ % DECODED_KEPT];
	*known = *function;
	decode(known);
	return known;
}

void accessor__decode(struct accessor *accessor, const struct memory *memory, uint64_t address)
{
	struct decoded function = { .address = address };
	const struct decoded *known;

	function.size = memory->read(memory, address, function.code, sizeof(function.code));
	known = decode_once(&function);
	*accessor = known->accessor;
	for (size_t i = 0; i < accessor->global_count; i++)
		accessor->globals[i].address += address - known->address;
	if (accessor->global_argument.address)
		accessor->global_argument.address += address - known->address;
}

uint64_t accessor__find_tested_global(const struct memory *memory, uint64_t address)
{
	uint8_t code[LONG_CODE_SIZE];
	cs_insn *instructions;
	size_t count = disassemble(code, memory->read(memory, address, code, sizeof(code)), address,
				   &instructions);
	uint64_t found = 0;

	for (size_t i = 1; i < count && !found; i++) {
		const cs_insn *load = &instructions[i - 1];
		const cs_x86_op *source = &load->detail->x86.operands[1];
		const cs_x86_op *tested = instructions[i].detail->x86.operands;

		if (instructions[i].id == X86_INS_TEST && tested->type == X86_OP_REG &&
		    sets(load, tested->reg, X86_OP_MEM) && source->mem.base == X86_REG_RIP &&
		    global_of(load, source).is_word_load)
			found = global_of(load, source).address;
	}
	if (count)
		cs_free(instructions, count);
	return found;
}
