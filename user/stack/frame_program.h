/*
 * Runs DWARF call frame instructions in constant memory. libdw cannot: it makes room for the
 * highest register that a table names and for every state that it remembers, which can be
 * gigabytes.
 */
#pragma once

#include "base/cursor.h"
#include "user/stack/rule.h"

/* What .eh_frame has on one function. */
struct frame_program {
	struct cursor common, own; /* the instructions of its CIE, and of its FDE */
	uint64_t start;
	uint64_t code_factor;
	int64_t data_factor;
};

/* RULE_UNKNOWN if the instructions are malformed, or say what a rule cannot express. */
struct unwind_rule frame_program__run(const struct frame_program *program, uint64_t address);
