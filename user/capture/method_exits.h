/* Where a method's machine code returns. */
#pragma once

#include "base/cursor.h"
#include "user/capture/breakpoint.h"

struct method_exits {
	uint64_t addresses[BREAKPOINT_LIMIT];
	size_t count;
	/* False if there are more, if it leaves by a tail call, or if it could not be decoded. */
	bool are_all;
	bool loops_to_start; /* so its first instruction can run many times in one call */
};

/* @code is the method's body, without its funclets, which lies at @start. */
struct method_exits method_exits__find(struct cursor code, uint64_t start);
