#include "user/stack/return_search.h"

#include <capstone.h>

#include "user/stack/machine_code.h"

#define INSTRUCTION_LIMIT 1024
#define INSTRUCTION_BYTES 15
#define PATH_LIMIT 64
#define OFFSET_LIMIT (1 << 20)

/* One way through the function. Places are by the registers as they were at the start. */
struct path {
	uint64_t pc;
	int calls;
	struct place sp, fp;
	struct place pushed_fp; /* where the path itself saved rbp */
	struct place saved_fp;	/* where it found the caller's */
};

struct search {
	struct path paths[PATH_LIMIT];
	size_t path_count;
	uint64_t visited[INSTRUCTION_LIMIT];
	size_t visited_count;
};

static const struct place nowhere = { BASE_NONE };

static struct place shifted(struct place place, int64_t by)
{
	if (by < -OFFSET_LIMIT || by > OFFSET_LIMIT)
		return nowhere;
	return (struct place){ place.base, place.offset + (int32_t)by };
}

static bool is_register(const cs_x86_op *operand, x86_reg wanted)
{
	return operand->type == X86_OP_REG && operand->reg == wanted;
}

static struct place value_of(const struct path *path, x86_reg reg)
{
	if (reg == X86_REG_RSP)
		return path->sp;
	return reg == X86_REG_RBP ? path->fp : nowhere;
}

/* What an instruction leaves in its first operand, where that is rsp or rbp. */
static struct place result_of(const struct path *path, const cs_insn *instruction)
{
	const cs_x86_op *target = instruction->detail->x86.operands, *source = target + 1;

	if (instruction->id == X86_INS_MOV && source->type == X86_OP_REG)
		return value_of(path, source->reg);
	if (instruction->id == X86_INS_LEA && source->mem.index == X86_REG_INVALID)
		return shifted(value_of(path, source->mem.base), source->mem.disp);
	if (instruction->id == X86_INS_ADD && source->type == X86_OP_IMM)
		return shifted(value_of(path, target->reg), source->imm);
	if (instruction->id == X86_INS_SUB && source->type == X86_OP_IMM)
		return shifted(value_of(path, target->reg), -(int64_t)(int32_t)source->imm);
	return nowhere;
}

static void pop(struct path *path, bool into_fp)
{
	if (into_fp && memcmp(&path->sp, &path->pushed_fp, sizeof(path->sp)) != 0)
		path->saved_fp = path->sp;
	path->sp = shifted(path->sp, WORD_SIZE);
}

static void track_stack(struct path *path, const cs_insn *instruction)
{
	const cs_x86_op *first = instruction->detail->x86.operands;
	bool is_fp = is_register(first, X86_REG_RBP);

	switch (instruction->id) {
	case X86_INS_PUSH:
		path->sp = shifted(path->sp, -WORD_SIZE);
		if (is_fp && path->pushed_fp.base == BASE_NONE)
			path->pushed_fp = path->sp;
		break;
	case X86_INS_POP:
		pop(path, is_fp);
		break;
	case X86_INS_LEAVE:
		path->sp = path->fp;
		pop(path, true);
		break;
	case X86_INS_CMP:
	case X86_INS_TEST:
		break;
	default:
		if (is_register(first, X86_REG_RSP))
			path->sp = result_of(path, instruction);
		else if (is_fp)
			path->fp = result_of(path, instruction);
	}
}

static void add_path(struct search *search, struct path path, uint64_t pc)
{
	path.pc = pc;
	if (search->path_count < PATH_LIMIT)
		search->paths[search->path_count++] = path;
}

/* A call may never return, and what follows it is then another function: cross as few as can be. */
static struct path take_best_path(struct search *search)
{
	struct path *best = search->paths, taken;

	for (size_t i = 1; i < search->path_count; i++)
		if (search->paths[i].calls <= best->calls)
			best = &search->paths[i];
	taken = *best;
	*best = search->paths[--search->path_count];
	return taken;
}

static bool visit(struct search *search, uint64_t pc)
{
	for (size_t i = 0; i < search->visited_count; i++)
		if (search->visited[i] == pc)
			return false;
	search->visited[search->visited_count++] = pc;
	return true;
}

/* Adds the paths that go on from @instruction. Returns true if it leaves the function. */
static bool advance(struct search *search, csh decoder, struct path path,
		    const cs_insn *instruction)
{
	const cs_x86_op *first = instruction->detail->x86.operands;
	bool is_jump = instruction->id == X86_INS_JMP;

	if (instruction->id == X86_INS_RET ||
	    (is_jump && first->type == X86_OP_MEM && first->mem.base == X86_REG_RIP))
		return path.sp.base != BASE_NONE;
	if (instruction->id == X86_INS_HLT || instruction->id == X86_INS_UD2 ||
	    instruction->id == X86_INS_INT3)
		return false;
	if (cs_insn_group(decoder, instruction, CS_GRP_JUMP)) {
		if (first->type == X86_OP_IMM)
			add_path(search, path, first->imm);
	} else if (instruction->id == X86_INS_CALL) {
		path.calls++;
	} else {
		track_stack(&path, instruction);
	}
	if (!is_jump)
		add_path(search, path, path.pc + instruction->size);
	return false;
}

struct unwind_rule return_search__rule(const struct memory *code, uint64_t pc)
{
	struct search search = {
		.paths = { { pc, 0, { REGISTER_SP }, { REGISTER_FP }, nowhere, nowhere } },
		.path_count = 1,
	};
	struct unwind_rule rule = { RULE_UNKNOWN };
	csh decoder;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return rule;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	while (rule.kind == RULE_UNKNOWN && search.path_count &&
	       search.visited_count < INSTRUCTION_LIMIT) {
		struct path path = take_best_path(&search);
		uint8_t bytes[INSTRUCTION_BYTES];
		cs_insn *instruction;

		if (!visit(&search, path.pc) ||
		    !cs_disasm(decoder, bytes, code->read(code, path.pc, bytes, sizeof(bytes)),
			       path.pc, 1, &instruction))
			continue;
		if (advance(&search, decoder, path, instruction)) {
			rule = rule_at_entry;
			rule.cfa = shifted(path.sp, WORD_SIZE);
			rule.frame_pointer = path.saved_fp;
			rule.is_inferred = true;
		}
		cs_free(instruction, 1);
	}
	cs_close(&decoder);
	return rule;
}
