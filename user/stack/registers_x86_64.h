#pragma once

#include "base/util.h"

#define WORD_SIZE 8

/* By DWARF number: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip. */
enum {
	REGISTER_SPARE = 3, /* the dynamic linker keeps its frame in rbx */
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT,
};
