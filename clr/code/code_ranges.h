/* The runtime's index of the address ranges that hold managed code. */
#pragma once

#include "base/vec.h"
#include "clr/layout.h"

enum range_kind {
	RANGE_IMAGE,
	RANGE_CODE_HEAP,
	RANGE_STUBS,
};

struct range_section {
	enum range_kind kind;
	uint64_t begin, end;
	uint64_t heap;	  /* for RANGE_CODE_HEAP */
	bool collectible; /* dynamic methods, and assemblies that can be unloaded */
};

struct code_ranges {
	const struct memory *memory;
	const struct clr_layout *layout;
	bool has_cycle; /* one was met, and what lies beyond it cannot be found */

	/* 6 and 7 keep a long list, which is copied so as not to walk it for every address. */
	VEC(struct range_section) list;
	int64_t list_read_ns;
};

/* The answer is from @ns or later. False if @address is in no range. */
bool code_ranges__find(struct code_ranges *ranges, uint64_t address, int64_t ns,
		       struct range_section *section);
void code_ranges__free(struct code_ranges *ranges);
