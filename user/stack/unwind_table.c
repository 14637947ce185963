#include "user/stack/unwind_table.h"

#include <dwarf.h>

#include "base/vec.h"
#include "user/stack/frame_program.h"

#define FUNCTION_COUNT_LIMIT (2 << 20)
#define RECORD_SIZE_LIMIT (256 << 10)
#define AUGMENTATION_LIMIT 8
#define POINTER_FORMAT 0x0f /* the bits of an encoding that give the size and the sign */

struct unwind_table {
	struct elf_section frames;
	VEC(struct table_entry {
		uint64_t start;
		uint64_t at; /* of its FDE in the section */
	})
	entries; /* by start */
};

/* An FDE, with what its CIE adds. */
struct function_record {
	struct frame_program program;
	uint64_t size;
	uint8_t pointer_encoding, data_encoding;
	uint64_t language_data; /* its address, or 0 */
	bool has_augmentation, is_signal;
};

/* The section, at the body of the record that begins at @at, and ending where that does. */
static struct cursor record_at(const struct unwind_table *table, uint64_t at)
{
	struct cursor record = table->frames.bytes;
	uint32_t size;

	cursor__seek(&record, at);
	size = cursor__u32(&record);
	if (!size || size > cursor__left(&record))
		return (struct cursor){ .failed = true };
	record.size = record.at + size;
	return record;
}

static uint64_t take_number(struct cursor *record, uint8_t encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case DW_EH_PE_sdata4:
		return (int32_t)cursor__u32(record);
	case DW_EH_PE_udata4:
		return cursor__u32(record);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor__u64(record);
	default:
		record->failed = true;
		return 0;
	}
}

static bool read_augmentation(struct cursor *cie, const char *letters,
			      struct function_record *function)
{
	uint64_t size = cursor__uleb128(cie);
	struct cursor data = cursor__over(cursor__take(cie, size), size);

	function->has_augmentation = true;
	for (; *letters; letters++) {
		if (*letters == 'R')
			function->pointer_encoding = cursor__u8(&data);
		else if (*letters == 'P') /* the personality routine */
			take_number(&data, cursor__u8(&data));
		else if (*letters == 'L')
			function->data_encoding = cursor__u8(&data);
		else if (*letters == 'S')
			function->is_signal = true;
		else if (*letters != 'B') /* which key signs return addresses on arm64 */
			return false;
	}
	return !data.failed;
}

static bool read_cie(struct cursor cie, struct function_record *function)
{
	uint32_t id = cursor__u32(&cie);
	uint8_t version = cursor__u8(&cie);
	struct cursor field =
		cursor__slice(&cie, cie.at, MIN(cursor__left(&cie), AUGMENTATION_LIMIT));
	const char *letters = field.data ? cursor__string(&field) : NULL;

	if (id || (version != 1 && version != 3) || !letters)
		return false;
	cursor__take(&cie, field.at);
	function->program.code_factor = cursor__uleb128(&cie);
	function->program.data_factor = cursor__sleb128(&cie);
	if (cursor__u8(&cie) != REGISTER_RETURN ||
	    (*letters && (*letters != 'z' || !read_augmentation(&cie, letters + 1, function))))
		return false;
	function->program.common = cie;
	return !cie.failed && cursor__left(&cie) <= RECORD_SIZE_LIMIT;
}

/* False if the record at @at is a CIE, or malformed. */
static bool read_fde(const struct unwind_table *table, uint64_t at,
		     struct function_record *function)
{
	struct cursor fde = record_at(table, at);
	uint32_t back_to_cie = cursor__u32(&fde);

	*function = (struct function_record){ .pointer_encoding = DW_EH_PE_absptr };
	if (!back_to_cie ||
	    !read_cie(record_at(table, fde.at - sizeof(back_to_cie) - back_to_cie), function))
		return false;
	if ((function->pointer_encoding & ~POINTER_FORMAT) == DW_EH_PE_pcrel)
		function->program.start = table->frames.address + fde.at;
	else if (function->pointer_encoding & ~POINTER_FORMAT)
		return false;
	function->program.start += take_number(&fde, function->pointer_encoding);
	function->size = take_number(&fde, function->pointer_encoding);
	if (function->has_augmentation) {
		uint64_t size = cursor__uleb128(&fde), place = table->frames.address + fde.at;
		struct cursor data = cursor__over(cursor__take(&fde, size), size);
		uint64_t distance = take_number(&data, function->data_encoding);

		if (distance && (function->data_encoding & ~POINTER_FORMAT) == DW_EH_PE_pcrel)
			function->language_data = place + distance;
	}
	function->program.own = fde;
	return !fde.failed && cursor__left(&fde) <= RECORD_SIZE_LIMIT;
}

static int compare_entries(const void *left, const void *right)
{
	const struct table_entry *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* Not from .eh_frame_hdr, which static executables lack. */
struct unwind_table *unwind_table__new(struct elf_file *file)
{
	struct unwind_table *table = xcalloc(1, sizeof(*table));
	struct function_record function;
	uint64_t at = 0;

	if (!elf_file__section(file, ".eh_frame", &table->frames))
		return table;
	do {
		if (read_fde(table, at, &function) && function.size)
			vec__push(&table->entries,
				  (struct table_entry){ function.program.start, at });
		at = record_at(table, at).size;
	} while (at && table->entries.count < FUNCTION_COUNT_LIMIT);
	vec__sort(&table->entries, compare_entries);
	return table;
}

void unwind_table__free(struct unwind_table *table)
{
	if (table)
		vec__free(&table->entries);
	free(table);
}

/* The last function that begins at or before @address, or NULL. */
static const struct table_entry *find_entry(const struct unwind_table *table, uint64_t address)
{
	size_t low = 0, high = table->entries.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->entries.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->entries.items[low - 1] : NULL;
}

uint64_t unwind_table__function(const struct unwind_table *table, uint64_t address)
{
	const struct table_entry *entry = find_entry(table, address);

	return entry ? entry->start : address;
}

static bool find_function(const struct unwind_table *table, uint64_t address,
			  struct function_record *function)
{
	const struct table_entry *entry = find_entry(table, address);

	return entry && read_fde(table, entry->at, function) &&
	       address - entry->start < function->size;
}

uint64_t unwind_table__function_size(const struct unwind_table *table, uint64_t address)
{
	struct function_record function;

	return find_function(table, address, &function) ? function.size : 0;
}

uint64_t unwind_table__language_data(const struct unwind_table *table, uint64_t address)
{
	struct function_record function;

	return find_function(table, address, &function) ? function.language_data : 0;
}

struct unwind_rule unwind_table__rule(const struct unwind_table *table, uint64_t address)
{
	struct function_record function;

	if (!find_function(table, address, &function))
		return (struct unwind_rule){ RULE_UNKNOWN };
	if (function.is_signal)
		return (struct unwind_rule){ RULE_SIGNAL };
	return frame_program__run(&function.program, address);
}
