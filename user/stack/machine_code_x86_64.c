/*
 * The JIT and the ReadyToRun compiler build prologues and epilogues from a handful of instructions,
 * so these are matched by their bytes. Any other instruction ends the match.
 */
#include "user/stack/machine_code.h"

#include <sys/ucontext.h>

#define FRAME_SIZE_LIMIT (64 << 20)
#define NOT_SAVED (-1)

const struct unwind_rule rule_at_entry = {
	.kind = RULE_CALL,
	.cfa = { REGISTER_SP, WORD_SIZE },
	.return_address = { BASE_CFA, -WORD_SIZE },
	.frame_pointer = { BASE_NONE },
	.spare_pointer = { BASE_NONE },
};

const struct unwind_rule rule_by_scan = {
	.kind = RULE_CALL,
	.cfa = { REGISTER_SP },
	.return_address = { BASE_CFA, -WORD_SIZE },
	.frame_pointer = { BASE_NONE },
	.spare_pointer = { BASE_NONE },
};

const struct unwind_rule rule_by_frame_pointer = {
	.kind = RULE_CALL,
	.cfa = { REGISTER_FP, 2 * WORD_SIZE },
	.return_address = { BASE_CFA, -WORD_SIZE },
	.frame_pointer = { BASE_CFA, -2 * WORD_SIZE },
	.spare_pointer = { BASE_NONE },
};

enum effect {
	NO_EFFECT,
	PUSH,
	PUSH_FP,
	GROW,
	PLAN_GROWTH, /* a large frame is probed before the stack pointer moves */
	GROW_AS_PLANNED,
	SET_FP,
	COPY_FP, /* an OSR method links to the caller of the frame that it takes over */
};

struct instruction {
	const char *opcode;
	uint8_t opcode_size, operand_size;
	enum effect effect;
};

#define OPCODE(bytes) bytes, sizeof(bytes) - 1

static const struct instruction prologue_instructions[] = {
	{ OPCODE("\x55"), 0, PUSH_FP },			  /* push rbp */
	{ OPCODE("\x50"), 0, PUSH },			  /* push rax */
	{ OPCODE("\x53"), 0, PUSH },			  /* push rbx */
	{ OPCODE("\x41\x54"), 0, PUSH },		  /* push r12 */
	{ OPCODE("\x41\x55"), 0, PUSH },		  /* push r13 */
	{ OPCODE("\x41\x56"), 0, PUSH },		  /* push r14 */
	{ OPCODE("\x41\x57"), 0, PUSH },		  /* push r15 */
	{ OPCODE("\x48\x83\xec"), 1, GROW },		  /* sub rsp, n */
	{ OPCODE("\x48\x81\xec"), 4, GROW },		  /* sub rsp, n */
	{ OPCODE("\x4c\x8d\x9c\x24"), 4, PLAN_GROWTH },	  /* lea r11, [rsp-n] */
	{ OPCODE("\x49\x8b\xe3"), 0, GROW_AS_PLANNED },	  /* mov rsp, r11 */
	{ OPCODE("\x48\x8b\xec"), 0, SET_FP },		  /* mov rbp, rsp */
	{ OPCODE("\x48\x8d\x2c\x24"), 0, SET_FP },	  /* lea rbp, [rsp] */
	{ OPCODE("\x48\x8d\x6c\x24"), 1, SET_FP },	  /* lea rbp, [rsp+n] */
	{ OPCODE("\x48\x8d\xac\x24"), 4, SET_FP },	  /* lea rbp, [rsp+n] */
	{ OPCODE("\x48\x8b\x45\x00\x50"), 0, COPY_FP },	  /* mov rax, [rbp]; push rax */
	{ OPCODE("\xc5\xf8\x77"), 0, NO_EFFECT },	  /* vzeroupper */
	{ OPCODE("\x0f\x1f\x44\x00\x00"), 0, NO_EFFECT }, /* nop */
	{ OPCODE("\x85\x84\x24"), 4, NO_EFFECT },	  /* test [rsp-n], eax */
	{ OPCODE("\x48\x89\x9c\x24"), 4, NO_EFFECT },	  /* mov [rsp+n], rbx */
	{ OPCODE("\x48\x89\x5c\x24"), 1, NO_EFFECT },
	{ OPCODE("\x4c\x89\xa4\x24"), 4, NO_EFFECT }, /* the same for r12 to r15 */
	{ OPCODE("\x4c\x89\x64\x24"), 1, NO_EFFECT },
	{ OPCODE("\x4c\x89\xac\x24"), 4, NO_EFFECT },
	{ OPCODE("\x4c\x89\x6c\x24"), 1, NO_EFFECT },
	{ OPCODE("\x4c\x89\xb4\x24"), 4, NO_EFFECT },
	{ OPCODE("\x4c\x89\x74\x24"), 1, NO_EFFECT },
	{ OPCODE("\x4c\x89\xbc\x24"), 4, NO_EFFECT },
	{ OPCODE("\x4c\x89\x7c\x24"), 1, NO_EFFECT },
};

/* Sizes count down from the return address. */
struct frame_shape {
	int64_t size, planned_growth;
	int64_t fp_saved_at;
	int64_t fp_link_at; /* what rbp points to, if it is the frame pointer */
	bool has_fp, is_osr;
};

static bool take(struct cursor *code, const char *bytes, size_t size)
{
	if (cursor__left(code) < size || memcmp(code->data + code->at, bytes, size) != 0)
		return false;
	return cursor__take(code, size) != NULL;
}

static int64_t take_operand(struct cursor *code, size_t size)
{
	uint64_t value = cursor__uint(code, size);

	return size == 1 ? (int8_t)value : (int32_t)value;
}

static bool run_instruction(struct cursor *code, struct frame_shape *shape)
{
	const struct instruction *found = NULL;
	int64_t operand;

	/* The call that probes a large frame; any other call is past the prologue. */
	if (shape->planned_growth && (take(code, OPCODE("\xe8")) || take(code, OPCODE("\xff\x15"))))
		return cursor__take(code, 4) != NULL;
	for (size_t i = 0; !found && i < ARRAY_SIZE(prologue_instructions); i++)
		if (take(code, prologue_instructions[i].opcode,
			 prologue_instructions[i].opcode_size))
			found = &prologue_instructions[i];
	if (!found)
		return false;
	operand = take_operand(code, found->operand_size);

	switch (found->effect) {
	case COPY_FP:
		shape->size += WORD_SIZE;
		shape->fp_link_at = shape->size;
		shape->is_osr = true;
		break;
	case PUSH_FP:
		/* An OSR method of .NET 6 saves it again, but that is not the caller's. */
		if (shape->fp_saved_at == NOT_SAVED)
			shape->fp_saved_at = shape->size + WORD_SIZE;
		else
			shape->fp_link_at = shape->size + WORD_SIZE;
		/* fall through */
	case PUSH:
		shape->size += WORD_SIZE;
		break;
	case GROW:
		shape->size += operand;
		break;
	case PLAN_GROWTH:
		shape->planned_growth = -operand;
		break;
	case GROW_AS_PLANNED:
		shape->size += shape->planned_growth;
		shape->planned_growth = 0;
		break;
	case SET_FP:
		/* Where rbp is an ordinary register, it may be given the address of a local. */
		shape->has_fp = shape->size - operand == shape->fp_link_at;
		return false;
	case NO_EFFECT:
		break;
	}
	return !code->failed;
}

static struct frame_shape run_prologue(struct cursor code, uint64_t offset, uint32_t inherited)
{
	/* The code that OSR replaces always starts by pushing rbp. */
	struct frame_shape shape = {
		.size = inherited,
		.fp_saved_at = inherited ? WORD_SIZE : NOT_SAVED,
		.fp_link_at = WORD_SIZE,
	};

	while (code.at < offset && run_instruction(&code, &shape))
		continue;
	return shape;
}

static struct unwind_rule rule_by_stack_pointer(const struct frame_shape *shape)
{
	struct unwind_rule rule = rule_at_entry;

	if (shape->size < 0 || shape->size > FRAME_SIZE_LIMIT || shape->fp_saved_at > shape->size)
		return (struct unwind_rule){ RULE_UNKNOWN };
	rule.cfa.offset += (int32_t)shape->size;
	if (shape->fp_saved_at > 0)
		rule.frame_pointer =
			(struct place){ BASE_CFA, (int32_t)(-shape->fp_saved_at - WORD_SIZE) };
	return rule;
}

struct unwind_rule prologue__rule(struct cursor code, uint64_t offset, uint32_t inherited)
{
	struct frame_shape shape = run_prologue(code, offset, inherited);
	struct unwind_rule rule = rule_by_frame_pointer;

	if (shape.is_osr && !inherited)
		return (struct unwind_rule){ RULE_CUT };
	if (!shape.has_fp)
		return rule_by_stack_pointer(&shape);
	if (shape.fp_link_at < WORD_SIZE || shape.fp_link_at > FRAME_SIZE_LIMIT)
		return (struct unwind_rule){ RULE_UNKNOWN };
	rule.cfa.offset = (int32_t)shape.fp_link_at + WORD_SIZE;
	return rule;
}

/* A return or a tail call. A jump through a switch's table has no REX.W, which tells it apart. */
static bool leaves_method(struct cursor code, uint64_t before, uint64_t after)
{
	int64_t target;

	if (take(&code, OPCODE("\xc3")) || take(&code, OPCODE("\xff\x25")))
		return true;
	if (take(&code, OPCODE("\x48\xff")) || take(&code, OPCODE("\x49\xff")))
		return (cursor__u8(&code) & 0x38) == 0x20;
	if (!take(&code, OPCODE("\xe9")))
		return false;
	target = take_operand(&code, 4);
	target += (int64_t)code.at;
	return !code.failed &&
	       (target < 0 ? (uint64_t)-target >= before : after && (uint64_t)target >= after);
}

/* Of "add rsp, n"; 0 for any other instruction. */
static int32_t take_shrinking(struct cursor *code)
{
	int64_t size = take(code, OPCODE("\x48\x83\xc4"))   ? take_operand(code, 1)
		       : take(code, OPCODE("\x48\x81\xc4")) ? take_operand(code, 4)
							    : 0;

	return size > 0 && size <= FRAME_SIZE_LIMIT ? (int32_t)size : 0;
}

bool epilogue__rule(struct cursor code, uint64_t before, uint64_t after, struct unwind_rule *rule)
{
	struct unwind_rule found = rule_at_entry;
	bool has_popped = false;

	/* Managed code pops nowhere but in an epilogue. On .NET 6, OSR takes two frames down. */
	for (; code.at < EPILOGUE_BYTES; found.cfa.offset += WORD_SIZE, has_popped = true) {
		found.cfa.offset += take_shrinking(&code);
		if (take(&code, OPCODE("\x5d")))
			found.frame_pointer =
				(struct place){ REGISTER_SP, found.cfa.offset - WORD_SIZE };
		else if (!take(&code, OPCODE("\x5b")) && !take(&code, OPCODE("\x41\x5c")) &&
			 !take(&code, OPCODE("\x41\x5d")) && !take(&code, OPCODE("\x41\x5e")) &&
			 !take(&code, OPCODE("\x41\x5f")))
			break;
	}
	if (!has_popped && !leaves_method(code, before, after))
		return false;
	*rule = found;
	return true;
}

/* The length of "call r/m64" without its prefix, from its ModRM and SIB bytes. */
static int indirect_call_size(uint8_t modrm, uint8_t sib)
{
	int mode = modrm >> 6, base = modrm & 7;
	int size = 2 + (mode != 3 && base == 4);

	if (mode == 0 && (base == 5 || (base == 4 && (sib & 7) == 5)))
		return size + 4;
	return size + (mode == 1 ? 1 : mode == 2 ? 4 : 0);
}

bool machine_code__ends_in_call(const uint8_t code[CALL_BYTES])
{
	if (code[CALL_BYTES - 5] == 0xe8)
		return true;
	for (int size = 2; size <= CALL_BYTES; size++) {
		const uint8_t *call = code + CALL_BYTES - size;

		if (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
		    indirect_call_size(call[1], size > 2 ? call[2] : 0) == size)
			return true;
	}
	return false;
}

bool machine_code__returns_from_signal(struct cursor code)
{
	/* mov rax, SYS_rt_sigreturn; syscall */
	return take(&code, OPCODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"));
}

size_t signal_frame__offset(int dwarf_register)
{
	static const uint8_t slots[REGISTER_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[dwarf_register] * sizeof(greg_t);
}
