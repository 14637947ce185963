#include "user/stack/frame_program.h"

#include <dwarf.h>

#define REMEMBERED_LIMIT 16
#define SHORT_OPERAND 0x3f /* the bits of the three opcodes that carry their first operand */
#define PLT_ENTRY_SIZE 16

/* A row of the table, for the registers that a walk follows. */
struct row {
	struct place cfa;
	struct cursor cfa_expression; /* if it has any bytes, in place of @cfa */
	struct saved {
		struct place place;
		bool is_exotic; /* it is somewhere that a place cannot express */
		bool is_undefined;
	} registers[REGISTER_COUNT];
};

struct machine {
	const struct frame_program *program;
	uint64_t location;
	struct row row, initial, remembered[REMEMBERED_LIMIT];
	size_t depth;
};

static const struct saved not_saved = { { BASE_NONE } }, exotic = { { BASE_NONE }, true };

static int32_t register_base(uint64_t number)
{
	return number < REGISTER_COUNT ? (int32_t)number : BASE_NONE;
}

static int32_t scaled(const struct machine *machine, uint64_t operand)
{
	return (int32_t)(operand * (uint64_t)machine->program->data_factor);
}

static struct cursor take_block(struct cursor *code)
{
	uint64_t size = cursor__uleb128(code);

	return cursor__over(cursor__take(code, size), size);
}

/* DW_OP_bregN with its offset. */
static bool take_place(struct cursor *expression, struct place *place)
{
	place->base = register_base((uint8_t)(cursor__u8(expression) - DW_OP_breg0));
	place->offset = (int32_t)cursor__sleb128(expression);
	return place->base != BASE_NONE && !expression->failed;
}

static struct saved saved_at_offset(const struct machine *machine, uint64_t operand)
{
	return (struct saved){ { BASE_CFA, scaled(machine, operand) } };
}

static struct saved saved_at_expression(struct cursor expression)
{
	struct saved saved = not_saved;

	return take_place(&expression, &saved.place) && !cursor__left(&expression) ? saved : exotic;
}

/* Runs an instruction that says where register @number is. False if @opcode is not one. */
static bool set_register(struct machine *machine, uint8_t opcode, uint64_t number,
			 struct cursor *code)
{
	struct saved saved = exotic;

	switch (opcode) {
	case DW_CFA_offset_extended:
		saved = saved_at_offset(machine, cursor__uleb128(code));
		break;
	case DW_CFA_offset_extended_sf:
		saved = saved_at_offset(machine, cursor__sleb128(code));
		break;
	case DW_CFA_expression:
		saved = saved_at_expression(take_block(code));
		break;
	case DW_CFA_restore_extended:
		saved = machine->initial.registers[number % REGISTER_COUNT];
		break;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		saved = not_saved;
		saved.is_undefined = opcode == DW_CFA_undefined;
		break;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor__uleb128(code);
		break;
	case DW_CFA_val_expression:
		take_block(code);
		break;
	default:
		return false;
	}
	if (number < REGISTER_COUNT)
		machine->row.registers[number] = saved;
	return true;
}

static void set_cfa_base(struct row *row, uint64_t number)
{
	row->cfa.base = register_base(number);
	row->cfa_expression = (struct cursor){ 0 };
}

static bool advance(struct machine *machine, uint64_t delta)
{
	machine->location += delta * machine->program->code_factor;
	return true;
}

static bool run_instruction(struct machine *machine, struct cursor *code)
{
	uint8_t opcode = cursor__u8(code), operand = opcode & SHORT_OPERAND;
	struct row *row = &machine->row;

	switch (opcode > SHORT_OPERAND ? opcode - operand : opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc:
		return advance(machine, operand);
	case DW_CFA_advance_loc1:
		return advance(machine, cursor__u8(code));
	case DW_CFA_advance_loc2:
		return advance(machine, cursor__u16(code));
	case DW_CFA_advance_loc4:
		return advance(machine, cursor__u32(code));
	case DW_CFA_offset:
		return set_register(machine, DW_CFA_offset_extended, operand, code);
	case DW_CFA_restore:
		return set_register(machine, DW_CFA_restore_extended, operand, code);
	case DW_CFA_remember_state:
		if (machine->depth == REMEMBERED_LIMIT)
			return false;
		machine->remembered[machine->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		*row = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_def_cfa:
		set_cfa_base(row, cursor__uleb128(code));
		/* fall through */
	case DW_CFA_def_cfa_offset:
		row->cfa.offset = (int32_t)cursor__uleb128(code);
		return true;
	case DW_CFA_def_cfa_sf:
		set_cfa_base(row, cursor__uleb128(code));
		/* fall through */
	case DW_CFA_def_cfa_offset_sf:
		row->cfa.offset = scaled(machine, cursor__sleb128(code));
		return true;
	case DW_CFA_def_cfa_register:
		set_cfa_base(row, cursor__uleb128(code));
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = take_block(code);
		return true;
	case DW_CFA_AARCH64_negate_ra_state: /* every return address is taken to be signed */
		return HAS_LINK_REGISTER;
	case DW_CFA_GNU_args_size:
		cursor__uleb128(code);
		return true;
	default:
		return set_register(machine, opcode, cursor__uleb128(code), code);
	}
}

static bool run_up_to(struct machine *machine, struct cursor code, uint64_t address)
{
	while (cursor__left(&code) && machine->location <= address)
		if (!run_instruction(machine, &code))
			return false;
	return !code.failed;
}

/* A PLT has one row for all its entries: "one word more from byte N of each 16 on". */
static bool read_plt_cfa(struct cursor rest, uint64_t address, struct unwind_rule *rule)
{
	static const uint8_t byte_in_entry[] = { DW_OP_breg0 + REGISTER_PC, 0, DW_OP_lit15,
						 DW_OP_and };
	const void *start = cursor__take(&rest, sizeof(byte_in_entry));
	int first_byte = cursor__u8(&rest) - DW_OP_lit0;

	if (cursor__u8(&rest) != DW_OP_ge ||
	    memcmp(start, byte_in_entry, sizeof(byte_in_entry)) != 0)
		return false;
	rule->cfa.offset =
		(int)(address % PLT_ENTRY_SIZE) >= first_byte ? 2 * WORD_SIZE : WORD_SIZE;
	return true;
}

static bool read_cfa(const struct row *row, uint64_t address, struct unwind_rule *rule)
{
	struct cursor expression = row->cfa_expression;

	rule->cfa = row->cfa;
	if (!expression.size)
		return rule->cfa.base != BASE_NONE;
	if (!take_place(&expression, &rule->cfa))
		return false;
	if (!cursor__left(&expression) || read_plt_cfa(expression, address, rule))
		return true;
	rule->cfa_is_stored = cursor__u8(&expression) == DW_OP_deref;
	if (cursor__left(&expression)) {
		if (cursor__u8(&expression) != DW_OP_plus_uconst)
			return false;
		rule->cfa_addend = (int32_t)cursor__uleb128(&expression);
	}
	return rule->cfa_is_stored && !expression.failed && !cursor__left(&expression);
}

static struct unwind_rule rule_of(const struct row *row, uint64_t address)
{
	const struct saved *return_address = &row->registers[REGISTER_RETURN];
	struct unwind_rule rule = {
		.kind = RULE_CALL,
		.return_address = return_address->place,
		.frame_pointer = row->registers[REGISTER_FP].place,
		.spare_pointer = row->registers[REGISTER_SPARE].place,
	};

	if (return_address->is_exotic)
		return (struct unwind_rule){ RULE_UNKNOWN };
	if (HAS_LINK_REGISTER ? return_address->is_undefined
			      : rule.return_address.base == BASE_NONE)
		return (struct unwind_rule){ RULE_ROOT };
	if (!read_cfa(row, address, &rule))
		return (struct unwind_rule){ RULE_UNKNOWN };
	/* The runtime handles a fault below the red zone, under a frame that it makes up. */
	if (!HAS_LINK_REGISTER && rule.return_address.base == BASE_CFA &&
	    rule.return_address.offset < -WORD_SIZE)
		rule.kind = RULE_FAULT;
	return rule;
}

struct unwind_rule frame_program__run(const struct frame_program *program, uint64_t address)
{
	struct machine machine = { program, program->start, .row.cfa.base = BASE_NONE };

	for (size_t i = 0; i < REGISTER_COUNT; i++)
		machine.row.registers[i] = machine.initial.registers[i] = not_saved;
	if (!run_up_to(&machine, program->common, address))
		return (struct unwind_rule){ RULE_UNKNOWN };
	machine.initial = machine.row;
	if (!run_up_to(&machine, program->own, address))
		return (struct unwind_rule){ RULE_UNKNOWN };
	return rule_of(&machine.row, address);
}
