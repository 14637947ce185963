#pragma once

#include <stdint.h>

/* x0 to x30, sp, pc. */
enum {
	REGISTER_SPARE = 19, /* a function that realigns its stack keeps its base in x19 */
	REGISTER_FP = 29,
	REGISTER_RETURN = 30,
	REGISTER_SP = 31,
	REGISTER_PC = 32,
	REGISTER_COUNT,
};

#define CALL_BYTES 4
#define EPILOGUE_BYTES_BEHIND 64

/* Without the signature that pointer authentication puts in its unused bits. */
static inline uint64_t return_address__plain(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = address;

	/* xpaclri, which does nothing on a processor that signs nothing. */
	__asm__("hint #7" : "+r"(link));
	address = link;
#endif
	return address;
}
