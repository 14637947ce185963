#include "user/stack/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <malloc.h>
#include <stdlib.h>

#define INDEX_ENTRY_SIZE 8
/* libdw makes room for every register up to the highest that a table names. */
#define ROW_SIZE_LIMIT (64 << 10)

struct unwind_table {
	Dwarf_CFI *cfi;
	/* From .eh_frame_hdr: pairs of a function's start and its entry, relative to @index_base.
	 */
	struct cursor index;
	uint64_t index_base;
};

/* Every linker writes these encodings, and libdw does not give out the bounds of a function. */
static void find_index(struct unwind_table *table, struct elf_section header)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const void *encodings = cursor__take(&header.bytes, sizeof(usual));
	uint64_t count;

	if (!encodings || memcmp(encodings, usual, sizeof(usual)) != 0)
		return;
	cursor__u32(&header.bytes);
	count = cursor__u32(&header.bytes);
	table->index = cursor__slice(&header.bytes, header.bytes.at, count * INDEX_ENTRY_SIZE);
	table->index_base = header.address;
}

struct unwind_table *unwind_table__new(struct elf_file *file)
{
	struct unwind_table *table = xcalloc(1, sizeof(*table));
	struct elf_section frames, header;
	GElf_Shdr unused;

	/* Reading the sections first puts them under the size limit, which libdw lacks. */
	if (!elf_file__section(file, ".eh_frame", &frames))
		return table;
	if (elf_file__section(file, ".eh_frame_hdr", &header))
		find_index(table, header);
	else if (elf_file__section_header(file, ".eh_frame_hdr", &unused))
		return table;
	table->cfi = dwarf_getcfi_elf(elf_file__handle(file));
	return table;
}

void unwind_table__free(struct unwind_table *table)
{
	if (table && table->cfi)
		dwarf_cfi_end(table->cfi);
	free(table);
}

uint64_t unwind_table__function(const struct unwind_table *table, uint64_t address)
{
	size_t low = 0, high = cursor__left(&table->index) / INDEX_ENTRY_SIZE;
	uint64_t function = address;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct cursor entry = cursor__slice(&table->index, middle * INDEX_ENTRY_SIZE, 4);
		uint64_t start = table->index_base + (int32_t)cursor__u32(&entry);

		if (start <= address) {
			function = start;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return function;
}

static bool read_register_offset(const Dwarf_Op *op, struct place *place)
{
	if (op->atom == DW_OP_bregx && op->number < REGISTER_COUNT)
		*place = (struct place){ (int32_t)op->number, (int32_t)op->number2 };
	else if (op->atom >= DW_OP_breg0 && op->atom < DW_OP_breg0 + REGISTER_COUNT)
		*place = (struct place){ op->atom - DW_OP_breg0, (int32_t)op->number };
	else
		return false;
	return true;
}

/* A PLT has one row for all its entries: "one word more from byte N of each 16 on". */
static bool is_plt_expression(const Dwarf_Op *ops, size_t count)
{
	return count == 9 && ops[1].atom == DW_OP_breg0 + REGISTER_PC &&
	       ops[2].atom == DW_OP_lit15 && ops[5].atom == DW_OP_ge;
}

static bool read_cfa(Dwarf_Frame *row, uint64_t address, struct unwind_rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(row, &ops, &count) || !count || !read_register_offset(ops, &rule->cfa))
		return false;
	if (is_plt_expression(ops, count)) {
		rule->cfa.offset = WORD_SIZE;
		if ((int)(address % 16) >= ops[4].atom - DW_OP_lit0)
			rule->cfa.offset += WORD_SIZE;
		return true;
	}
	rule->cfa_is_stored = count > 1 && ops[1].atom == DW_OP_deref;
	if (rule->cfa_is_stored && count == 3 && ops[2].atom == DW_OP_plus_uconst) {
		rule->cfa_addend = (int32_t)ops[2].number;
		return true;
	}
	return count == 1U + rule->cfa_is_stored;
}

/* False if the register is somewhere that a place cannot express. */
static bool read_place(Dwarf_Frame *row, int dwarf_register, struct place *place)
{
	Dwarf_Op storage[3], *ops;
	size_t count;

	*place = (struct place){ BASE_NONE };
	if (dwarf_frame_register(row, dwarf_register, storage, &ops, &count))
		return false;
	if (!count)
		return true;
	if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa)
		return false;
	if (count == 2 && ops[1].atom != DW_OP_plus_uconst)
		return read_register_offset(&ops[1], place);
	*place = (struct place){ BASE_CFA, count == 2 ? (int32_t)ops[1].number : 0 };
	return true;
}

static enum rule_kind read_row(Dwarf_Frame *row, uint64_t address, struct unwind_rule *rule)
{
	bool is_signal = false;

	if (dwarf_frame_info(row, NULL, NULL, &is_signal) != REGISTER_PC)
		return RULE_UNKNOWN;
	if (is_signal)
		return RULE_SIGNAL;
	if (!read_place(row, REGISTER_PC, &rule->return_address))
		return RULE_UNKNOWN;
	if (rule->return_address.base == BASE_NONE)
		return RULE_ROOT;
	if (!read_cfa(row, address, rule))
		return RULE_UNKNOWN;
	read_place(row, REGISTER_FP, &rule->frame_pointer);
	read_place(row, REGISTER_SPARE, &rule->spare_pointer);
	/* The runtime handles a fault below the red zone, under a frame that it makes up. */
	if (rule->return_address.base == BASE_CFA && rule->return_address.offset < -WORD_SIZE)
		return RULE_FAULT;
	return RULE_CALL;
}

struct unwind_rule unwind_table__rule(struct unwind_table *table, uint64_t address)
{
	struct unwind_rule rule = { RULE_UNKNOWN };
	Dwarf_Frame *row;

	if (table->cfi && dwarf_cfi_addrframe(table->cfi, address, &row) == 0) {
		bool is_absurd = malloc_usable_size(row) > ROW_SIZE_LIMIT;

		if (!is_absurd)
			rule.kind = read_row(row, address, &rule);
		free(row);
		if (is_absurd) {
			dwarf_cfi_end(table->cfi);
			table->cfi = NULL;
		}
	}
	return rule;
}
