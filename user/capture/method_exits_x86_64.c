#include <capstone/capstone.h>

#include "user/capture/method_exits.h"

#define REX_W 0x08

static void note_jump(struct method_exits *exits, const cs_x86 *jump, uint64_t start, size_t size)
{
	const cs_x86_op *to = &jump->operands[0];

	if (to->type == X86_OP_IMM) {
		exits->loops_to_start |= (uint64_t)to->imm == start;
		exits->are_all &= (uint64_t)to->imm - start < size;
	} else if (to->type != X86_OP_REG || jump->rex & REX_W) {
		/* A switch jumps through a register too, but a tail call is marked with REX.W. */
		exits->are_all = false;
	}
}

static void note_move(struct method_exits *exits, const cs_insn *move)
{
	/* By DWARF number, less the two that point into the stack. */
	static const x86_reg bases[] = {
		X86_REG_RAX, X86_REG_RDX,      X86_REG_RCX, X86_REG_RBX, X86_REG_RSI,
		X86_REG_RDI, [8] = X86_REG_R8, X86_REG_R9,  X86_REG_R10, X86_REG_R11,
		X86_REG_R12, X86_REG_R13,      X86_REG_R14, X86_REG_R15,
	};
	const cs_x86_op *to = &move->detail->x86.operands[0], *from = to + 1;

	if (to->type != X86_OP_MEM || to->size != sizeof(int32_t) || !to->mem.base ||
	    to->mem.index || from->type != X86_OP_IMM || (int32_t)from->imm != STATE_FINISHED)
		return;
	for (uint32_t i = 0; i < ARRAY_SIZE(bases); i++) {
		if (bases[i] != to->mem.base)
			continue;
		exits->final_store = (struct state_store){ move->address, i, to->mem.disp };
		exits->final_store_count++;
	}
}

struct method_exits method_exits__find(struct cursor code, uint64_t start)
{
	struct method_exits exits = { .are_all = code.size > 0 };
	const uint8_t *bytes = code.data;
	uint64_t address = start;
	size_t left = code.size;
	cs_insn *instruction;
	csh decoder;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return (struct method_exits){ 0 };
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	instruction = cs_malloc(decoder);
	while (left && cs_disasm_iter(decoder, &bytes, &left, &address, instruction)) {
		if (cs_insn_group(decoder, instruction, CS_GRP_JUMP))
			note_jump(&exits, &instruction->detail->x86, start, code.size);
		else if (instruction->id == X86_INS_RET &&
			 exits.count < ARRAY_SIZE(exits.addresses))
			exits.addresses[exits.count++] = instruction->address;
		else if (instruction->id == X86_INS_RET)
			exits.are_all = false;
		else if (instruction->id == X86_INS_MOV)
			note_move(&exits, instruction);
	}
	exits.are_all &= !left;
	cs_free(instruction, 1);
	cs_close(&decoder);
	return exits;
}
