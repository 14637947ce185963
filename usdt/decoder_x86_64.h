/* Decodes the instructions of one stretch of code, one at a time. */
#pragma once

#include <capstone/capstone.h>

#include "base/elf_file.h"

struct decoder {
	csh handle;
	cs_insn *instruction;
	const uint8_t *code;
	size_t left;
	uint64_t address;
};

static inline bool decoder__open(struct decoder *decoder)
{
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle) != CS_ERR_OK)
		return false;
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->instruction = cs_malloc(decoder->handle);
	return true;
}

static inline void decoder__close(struct decoder *decoder)
{
	cs_free(decoder->instruction, 1);
	cs_close(&decoder->handle);
}

static inline void decoder__seek(struct decoder *decoder, const struct elf_section *text,
				 uint64_t address, uint64_t size)
{
	struct cursor code = cursor__slice(&text->bytes, address - text->address, size);

	decoder->code = code.data;
	decoder->left = code.size;
	decoder->address = address;
}

static inline const cs_insn *decoder__next(struct decoder *decoder)
{
	bool decoded =
		decoder->left && cs_disasm_iter(decoder->handle, &decoder->code, &decoder->left,
						&decoder->address, decoder->instruction);

	return decoded ? decoder->instruction : NULL;
}

/* The global that an operand of the form [rip+x] stands for, or 0. */
static inline uint64_t decoder__global(const cs_insn *instruction, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.base != X86_REG_RIP)
		return 0;
	return instruction->address + instruction->size + operand->mem.disp;
}
