/* How to get from a frame to its caller. Unwind tables and machine code both come down to this. */
#pragma once

#include "user/stack/registers.h"

enum rule_kind {
	RULE_UNKNOWN,
	RULE_CALL,
	RULE_FAULT,  /* as RULE_CALL, but the frame below was interrupted and made no call */
	RULE_SIGNAL, /* the kernel saved every register at the stack pointer */
	RULE_CUT,    /* the caller cannot be found, and the frame pointer would pass over it */
	RULE_ROOT,   /* the thread began here */
};

/* Bases of a place, besides the registers. */
enum {
	BASE_CFA = REGISTER_COUNT, /* the caller's stack pointer */
	BASE_NONE,		   /* the register was not saved, as it still has its value */
};

struct place {
	int32_t base, offset;
};

struct unwind_rule {
	enum rule_kind kind;
	bool is_inferred; /* from the code, so it may be wrong */
	struct place cfa;
	/* An arm64 frame record can be anywhere in its frame, so the true CFA may be higher. */
	bool cfa_is_least;
	/* Code that realigns its stack stores the CFA: it is what @cfa holds, plus @cfa_addend. */
	bool cfa_is_stored;
	int32_t cfa_addend;
	/* A return address that is not saved is still in the link register. */
	struct place return_address, frame_pointer, spare_pointer;
};
