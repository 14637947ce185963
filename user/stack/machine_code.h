/* What the instructions themselves say about a frame, for code that has no unwind table. */
#pragma once

#include "base/cursor.h"
#include "user/stack/rule.h"

/* How many bytes of code each function here can make use of. */
#define PROLOGUE_BYTES 64
#define EPILOGUE_BYTES 32

/* The rules at a function's first instruction, and in the body of one with a frame pointer. */
extern const struct unwind_rule rule_at_entry, rule_by_frame_pointer;
/* For a return address that is found on the stack, once the CFA is set to the word above it. */
extern const struct unwind_rule rule_by_scan;

/*
 * The rule @offset bytes into the managed method that starts with @code, and with a frame of
 * @inherited bytes if it is an on-stack replacement.
 */
struct unwind_rule prologue__rule(struct cursor code, uint64_t offset, uint32_t inherited);

/*
 * True if @code is in an epilogue that has begun to take the frame down. It has read up to
 * EPILOGUE_BYTES_BEHIND. The method has @before bytes in front of that place and @after from there
 * on; @after is 0 if that is not known.
 */
bool epilogue__rule(struct cursor code, uint64_t before, uint64_t after, struct unwind_rule *rule);

bool machine_code__ends_in_call(const uint8_t code[CALL_BYTES]);
bool machine_code__returns_from_signal(struct cursor code);

/* Where the kernel saved a register, from the stack pointer of a RULE_SIGNAL frame. */
size_t signal_frame__offset(int dwarf_register);
