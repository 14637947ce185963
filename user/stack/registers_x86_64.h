#pragma once

#include <stdint.h>

/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip. */
enum {
	REGISTER_SPARE = 3, /* the dynamic linker keeps its frame in rbx */
	REGISTER_FP = 6,
	REGISTER_SP = 7,
	REGISTER_PC = 16,
	REGISTER_COUNT,
	REGISTER_RETURN = REGISTER_PC, /* what unwind tables call the return address */
};

#define CALL_BYTES 7
#define EPILOGUE_BYTES_BEHIND 0

static inline uint64_t return_address__plain(uint64_t address)
{
	return address;
}
