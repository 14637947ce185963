/* Where a method's machine code returns. */
#pragma once

#include "base/cursor.h"
#include "user/capture/breakpoint.h"

/* What the state field of an async method's machine holds, besides the number of an await. */
#define STATE_NOT_WAITING (-1)
#define STATE_FINISHED (-2)

/* An instruction that stores STATE_FINISHED in a field. */
struct state_store {
	uint64_t address;
	uint32_t base_register; /* its DWARF number */
	uint32_t offset;
};

struct method_exits {
	uint64_t addresses[BREAKPOINT_LIMIT];
	size_t count;
	/* False if there are more, if it leaves by a tail call, or if it could not be decoded. */
	bool are_all;
	bool loops_to_start; /* so its first instruction can run many times in one call */

	struct state_store final_store; /* the last one */
	size_t final_store_count;
};

/* @code is the method's body, without its funclets, which lies at @start. */
struct method_exits method_exits__find(struct cursor code, uint64_t start);
