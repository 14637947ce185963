/* Reading the runtime's arm64 code: who tests a tracepoint, and where a probe is harmless. */
#include "base/instruction_arm64.h"
#include "usdt/locate.h"

#define PROLOGUE_INSTRUCTION_LIMIT 32
#define ARGUMENT_REGISTERS 0xff /* x0 to x7 */
#define HELPER_SIZE 64
#define INITIALISED_AFTER_VALUE 4

const int code_machine = EM_AARCH64;
const uint32_t code_relative_relocation = R_AARCH64_RELATIVE;
const uint8_t code_breakpoint[] = { 0xa0, 0x00, 0x20, 0xd4 }; /* brk #5 */
const size_t code_breakpoint_size = sizeof(code_breakpoint);

void code__each_global_read(const struct elf_section *text, uint64_t low, uint64_t high,
			    uint64_t member,
			    void (*visit)(void *context, uint64_t instruction, uint64_t global),
			    void *context)
{
	struct a64_registers registers = { 0 };
	struct cursor code = text->bytes;

	/* An address that comes from the GOT is not followed, so @member is of no use. */
	(void)member;
	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = text->address + code.at;
		uint32_t word = cursor__u32(&code);
		struct a64_access access;
		uint64_t global = a64_registers__global(&registers, word, &access);

		if (global >= low && global <= high && access.is_load && access.size == sizeof(int))
			visit(context, address, global);
		a64_registers__run(&registers, word, address);
		/* What a function leaves in its registers says nothing of the next one. */
		if (a64__ends_block(word))
			registers = (struct a64_registers){ 0 };
	}
}

/*
 * What arch/arm64/kernel/probes/decode-insn.c simulates, less its literals. Anything else is
 * single-stepped, which is several times slower and leaves an [uprobes] mapping for good.
 */
static bool is_emulated(uint32_t word)
{
	/* A branch that authenticates its destination is refused. */
	bool is_plain = (word & 0xfe000000) != 0xd6000000 || !a64__field(word, 11, 1);

	return a64__takes_address(word) || (a64__is_branch(word) && is_plain);
}

/* Only instructions known to leave the arguments alone may come before the probe. */
static bool step_over(uint32_t word, uint32_t *stack_used)
{
	uint32_t written = a64__written(word);
	struct a64_access access;
	int64_t addend = 0;

	if (written & ARGUMENT_REGISTERS || a64__is_branch(word))
		return false;
	if (a64__decode_access(word, &access) && access.base == A64_SP) {
		addend = access.base_moves_by;
		if (!access.is_load && access.offset >= *stack_used)
			return false;
	} else if (written & A64_BIT(A64_SP) &&
		   !(a64__adds_constant(word, &addend) && a64__source(word) == A64_SP)) {
		return false;
	} else if (!(written & A64_BIT(A64_SP))) {
		addend = 0;
	}
	if (addend > 0 || addend % 8 || -addend > STACK_USED_LIMIT - *stack_used)
		return false;
	*stack_used -= addend;
	return true;
}

static struct cursor code_at(const struct elf_section *text, uint64_t address, uint64_t size)
{
	return cursor__slice(&text->bytes, address - text->address, size);
}

static struct cursor prologue_of(const struct elf_section *text, const struct usdt_site *site)
{
	return code_at(text, site->function,
		       MIN(site->function_size, PROLOGUE_INSTRUCTION_LIMIT * INSTRUCTION_SIZE));
}

static void place_probe(struct cursor code, struct usdt_site *site)
{
	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = site->function + code.at;
		uint32_t word = cursor__u32(&code);

		if (is_emulated(word)) {
			site->probe = address;
			return;
		}
		if (!step_over(word, &site->stack_used))
			return;
	}
}

void code__place_probes(const struct elf_section *text, struct usdt_sites *sites)
{
	vec_for_each(site, &sites->all)
		if (site->function % INSTRUCTION_SIZE == 0)
			place_probe(prologue_of(text, site), site);
}

/* The first function called before any other branch, or 0. */
static uint64_t find_early_callee(struct cursor code, uint64_t start)
{
	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = start + code.at;
		uint32_t word = cursor__u32(&code);

		if (a64__is_branch(word))
			return a64__is_direct_call(word) ? a64__destination(word, address) : 0;
	}
	return 0;
}

uint64_t code__find_event_log(const struct elf_section *text, const struct usdt_site *site)
{
	uint64_t helper = find_early_callee(prologue_of(text, site), site->function);
	struct cursor code = code_at(text, helper, HELPER_SIZE);
	struct a64_registers registers = { 0 };
	uint64_t initialised = 0;

	while (cursor__left(&code) >= INSTRUCTION_SIZE) {
		uint64_t address = helper + code.at;
		uint32_t word = cursor__u32(&code);
		struct a64_access access;
		uint64_t global = a64_registers__global(&registers, word, &access);

		if (global && access.is_load && access.size == sizeof(uint32_t))
			return initialised == global + INITIALISED_AFTER_VALUE ? global : 0;
		if (access.is_load && access.size == sizeof(uint8_t))
			initialised = initialised ?: global;
		a64_registers__run(&registers, word, address);
	}
	return 0;
}

bool code__next_branch(struct cursor *code, uint64_t address, enum branch_kind kind,
		       uint64_t *target)
{
	while (kind != BRANCH_SHORT_JUMP && cursor__left(code) >= INSTRUCTION_SIZE) {
		uint64_t at = address + code->at;
		uint32_t word = cursor__u32(code);

		if (kind == BRANCH_CALL ? a64__is_direct_call(word) : a64__is_jump(word)) {
			*target = a64__destination(word, at);
			return true;
		}
	}
	return false;
}
