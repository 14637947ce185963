#include "base/instruction_arm64.h"
#include "user/capture/method_exits.h"

/* Stores to a state machine are not looked for: only `calls` needs them. */
struct method_exits method_exits__find(struct cursor code, uint64_t start)
{
	struct method_exits exits = { .are_all = code.size > 0 };

	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = start + code.at, to = start + INSTRUCTION_SIZE;
		uint32_t word = cursor__u32(&code);

		if (a64__is_jump(word))
			to = a64__destination(word, address);
		else if (a64__is_conditional(word))
			to = a64__conditional_destination(word, address);
		else if (a64__is_return(word) && exits.count < ARRAY_SIZE(exits.addresses))
			exits.addresses[exits.count++] = address;
		else if (a64__is_return(word) || a64__is_indirect_jump(word))
			exits.are_all = false;
		exits.loops_to_start |= to == start;
		exits.are_all &= to - start < MAX(code.size, 2 * INSTRUCTION_SIZE);
	}
	exits.are_all &= !cursor__left(&code);
	return exits;
}
