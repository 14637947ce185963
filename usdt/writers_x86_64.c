/* Reading the runtime's x86-64 code: where it keeps EventPipe's events, and who uses them. */
#include "usdt/decoder_x86_64.h"
#include "usdt/locate.h"

/* The first four hold ep_provider_add_event(provider, id, keywords, version, ...)'s arguments. */
enum {
	RDI,
	RSI,
	RDX,
	RCX,
	RAX,
	FIRST_PRESERVED = 9
};

/* Each by its 64-bit and 32-bit names. */
static const x86_reg registers[][2] = {
	{ X86_REG_RDI, X86_REG_EDI },  { X86_REG_RSI, X86_REG_ESI },  { X86_REG_RDX, X86_REG_EDX },
	{ X86_REG_RCX, X86_REG_ECX },  { X86_REG_RAX, X86_REG_EAX },  { X86_REG_R8, X86_REG_R8D },
	{ X86_REG_R9, X86_REG_R9D },   { X86_REG_R10, X86_REG_R10D }, { X86_REG_R11, X86_REG_R11D },
	{ X86_REG_RBX, X86_REG_EBX },  { X86_REG_RBP, X86_REG_EBP },  { X86_REG_R12, X86_REG_R12D },
	{ X86_REG_R13, X86_REG_R13D }, { X86_REG_R14, X86_REG_R14D }, { X86_REG_R15, X86_REG_R15D },
};

struct value {
	enum {
		VALUE_UNKNOWN,
		VALUE_NUMBER,
		VALUE_OF_GLOBAL,
		VALUE_NEW_EVENT
	} kind;
	uint64_t number; /* or the global's address */
};

/* What is known while following straight-line code. */
struct machine {
	struct value registers[ARRAY_SIZE(registers)];
	struct value pushed; /* by the last instruction: small numbers are loaded by push and pop */
	struct registration call;
};

static struct value *register_of(struct machine *machine, const cs_x86_op *operand)
{
	for (size_t i = 0; operand->type == X86_OP_REG && i < ARRAY_SIZE(registers); i++)
		if (operand->reg == registers[i][0] || operand->reg == registers[i][1])
			return &machine->registers[i];
	return NULL;
}

static struct value value_of(struct machine *machine, const cs_insn *instruction,
			     const cs_x86_op *operand)
{
	const struct value *held = register_of(machine, operand);
	uint64_t global = decoder__global(instruction, operand);

	if (operand->type == X86_OP_IMM)
		return (struct value){ VALUE_NUMBER, operand->imm };
	if (global)
		return (struct value){ VALUE_OF_GLOBAL, global };
	return held ? *held : (struct value){ 0 };
}

static void call(struct machine *machine)
{
	struct value *in = machine->registers;
	bool adds_event = in[RDI].kind == VALUE_OF_GLOBAL && in[RSI].kind == VALUE_NUMBER &&
			  in[RDX].kind == VALUE_NUMBER && in[RCX].kind == VALUE_NUMBER;

	machine->call = (struct registration){
		.key = { (uint32_t)in[RSI].number, (uint32_t)in[RCX].number },
		.keywords = in[RDX].number,
		.provider_slot = in[RDI].number,
	};
	memset(in, 0, FIRST_PRESERVED * sizeof(*in));
	in[RAX].kind = adds_event ? VALUE_NEW_EVENT : VALUE_UNKNOWN;
}

static void store(struct machine *machine, uint64_t global, struct value *source,
		  registrations *found)
{
	if (source->kind == VALUE_NEW_EVENT && found->count < USDT_SITE_LIMIT) {
		machine->call.slot = global;
		vec__push(found, machine->call);
	}
	*source = (struct value){ VALUE_OF_GLOBAL, global };
}

static void execute(struct machine *machine, const cs_insn *instruction, registrations *found)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *first = &x86->operands[0], *second = first + 1;
	struct value *target = x86->op_count ? register_of(machine, first) : NULL;
	struct value *source = x86->op_count > 1 ? register_of(machine, second) : NULL;
	struct value result = { 0 }, pushed = machine->pushed;

	machine->pushed = result;
	switch (instruction->id) {
	case X86_INS_CALL:
		call(machine);
		return;
	case X86_INS_PUSH:
		machine->pushed = value_of(machine, instruction, first);
		return;
	case X86_INS_POP:
		result = pushed;
		break;
	case X86_INS_MOV:
	case X86_INS_MOVABS:
		result = value_of(machine, instruction, second);
		if (source && decoder__global(instruction, first))
			store(machine, decoder__global(instruction, first), source, found);
		break;
	case X86_INS_XOR:
		result.kind = target == source ? VALUE_NUMBER : VALUE_UNKNOWN;
		break;
	default:
		break;
	}
	if (target)
		*target = result;
}

bool code__next_constant(struct cursor *code, uint64_t value)
{
	const uint8_t *found = NULL;

	if (cursor__left(code))
		found = memmem(code->data + code->at, cursor__left(code), &value, sizeof(value));
	if (found)
		code->at = found + 1 - code->data;
	return found;
}

void code__read_registrations(const struct elf_section *text, uint64_t function, uint64_t size,
			      registrations *found)
{
	struct machine machine = { 0 };
	const cs_insn *instruction;
	struct decoder decoder;

	if (!decoder__open(&decoder))
		return;
	decoder__seek(&decoder, text, function, size);
	while ((instruction = decoder__next(&decoder)))
		execute(&machine, instruction, found);
	decoder__close(&decoder);
}

/* Where the displacement at @offset leads, in an instruction that ends @rest bytes after it. */
static uint64_t follow(const struct elf_section *text, size_t offset, size_t rest)
{
	int32_t displacement;

	memcpy(&displacement, text->bytes.data + offset, sizeof(displacement));
	return text->address + offset + sizeof(displacement) + rest + displacement;
}

void code__each_load(const struct elf_section *text,
		     void (*visit)(void *context, uint64_t instruction, uint64_t global,
				   enum load_kind kind),
		     void *context)
{
	/* Matching bytes is many times faster than decoding megabytes of instructions. */
	for (size_t i = 0; i + 8 <= text->bytes.size; i++) {
		const uint8_t *at = text->bytes.data + i;
		uint64_t address = text->address + i;

		if ((at[2] & 0xc7) != 0x05) /* [rip+x] */
			continue;
		if ((at[0] & 0xfb) == 0x48 && at[1] == 0x8b) /* mov r64 */
			visit(context, address, follow(text, i + 3, 0),
			      at[0] == 0x48 && at[2] == 0x3d ? LOAD_FIRST_ARGUMENT : LOAD_WORD);
		else if ((at[0] == 0x0f && at[1] == 0xb6) || at[1] == 0x8a) /* movzx, mov r8 */
			visit(context, address, follow(text, i + 3, 0), LOAD_BYTE);
		else if (at[1] == 0x80 && at[2] == 0x3d) /* cmp byte */
			visit(context, address, follow(text, i + 3, 1), LOAD_BYTE);
	}
}
