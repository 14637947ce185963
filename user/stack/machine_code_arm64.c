/*
 * Managed code keeps a chain of frame records. So all that matters is whether a method has made
 * its own yet, or has already taken it down: then the registers still lead to its caller.
 */
#include "base/instruction_arm64.h"
#include "user/stack/machine_code.h"

#define SET_SIGRETURN 0xd2801168 /* mov x8, #139 */
#define SYSTEM_CALL 0xd4000001
/* Within rt_sigframe: a siginfo, the start of a ucontext, and the address of the fault. */
#define SIGNAL_REGISTERS_AT (128 + 176 + 8)

const struct unwind_rule rule_at_entry = {
	.kind = RULE_CALL,
	.cfa = { REGISTER_SP },
	.cfa_is_least = true,
	.return_address = { BASE_NONE },
	.frame_pointer = { BASE_NONE },
	.spare_pointer = { BASE_NONE },
};

const struct unwind_rule rule_by_frame_pointer = {
	.kind = RULE_CALL,
	.cfa = { REGISTER_FP, 2 * WORD_SIZE },
	.cfa_is_least = true,
	.return_address = { BASE_CFA, -WORD_SIZE },
	.frame_pointer = { BASE_CFA, -2 * WORD_SIZE },
	.spare_pointer = { BASE_NONE },
};

const struct unwind_rule rule_by_scan = {
	.kind = RULE_CALL,
	.cfa = { REGISTER_SP },
	.cfa_is_least = true,
	.return_address = { BASE_CFA, -WORD_SIZE },
	.frame_pointer = { BASE_CFA, -2 * WORD_SIZE },
	.spare_pointer = { BASE_NONE },
};

static bool sets_frame_pointer(uint32_t word)
{
	int64_t addend;

	return a64__adds_constant(word, &addend) && a64__target(word) == A64_FP &&
	       a64__source(word) == A64_SP;
}

struct unwind_rule prologue__rule(struct cursor code, uint64_t offset, uint32_t inherited UNUSED)
{
	bool takes_stack = false;

	while (code.at < offset && cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint32_t word = cursor__u32(&code);

		if (sets_frame_pointer(word))
			return rule_by_frame_pointer;
		if (a64__ends_block(word))
			break;
		takes_stack |= a64__written(word) & A64_BIT(A64_SP);
	}
	/* Past what can be seen of it, a method that takes stack has a record, and a leaf none. */
	return code.at < offset && takes_stack ? rule_by_frame_pointer : rule_at_entry;
}

static bool restores_frame_pointer(uint32_t word)
{
	struct a64_access access;

	return a64__decode_access(word, &access) && access.is_load && !access.is_vector &&
	       access.base == A64_SP && access.is_pair && access.first == A64_FP &&
	       access.second == A64_LR;
}

/* What lies ahead cannot tell a tail call from a switch, but what lies behind can. */
bool epilogue__rule(struct cursor code, uint64_t before UNUSED, uint64_t after UNUSED,
		    struct unwind_rule *rule)
{
	for (size_t at = code.at; at >= INSTRUCTION_SIZE; at -= INSTRUCTION_SIZE) {
		struct cursor earlier =
			cursor__slice(&code, at - INSTRUCTION_SIZE, INSTRUCTION_SIZE);
		uint32_t word = cursor__u32(&earlier);

		if (a64__is_branch(word) || sets_frame_pointer(word))
			break;
		if (restores_frame_pointer(word)) {
			*rule = rule_at_entry;
			return true;
		}
	}
	return false;
}

bool machine_code__ends_in_call(const uint8_t code[CALL_BYTES])
{
	struct cursor call = cursor__over(code, CALL_BYTES);

	return a64__is_call(cursor__u32(&call));
}

bool machine_code__returns_from_signal(struct cursor code)
{
	uint32_t first = cursor__u32(&code);

	return first == SET_SIGRETURN && cursor__u32(&code) == SYSTEM_CALL;
}

size_t signal_frame__offset(int dwarf_register)
{
	return SIGNAL_REGISTERS_AT + (size_t)dwarf_register * WORD_SIZE;
}
