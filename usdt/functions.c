/* Function bounds in a stripped file, from the search table that linkers put in .eh_frame_hdr. */
#include "usdt/locate.h"

/* Version 1; a pc-relative pointer, a 32-bit count and 32-bit entries relative to the section. */
#define USUAL_ENCODINGS 0x3b031b01
#define ENTRY_SIZE 8

bool function_table__open(struct function_table *table, struct elf_file *file)
{
	struct elf_section index;
	struct cursor header;
	uint32_t encodings;
	uint64_t count;
	GElf_Shdr text;

	if (!elf_file__section_header(file, ".text", &text) ||
	    !elf_file__section(file, ".eh_frame_hdr", &index))
		return false;
	header = index.bytes;
	encodings = cursor__u32(&header);
	cursor__u32(&header); /* where .eh_frame is */
	count = cursor__u32(&header);
	table->base = index.address;
	table->text_end = text.sh_addr + text.sh_size;
	table->entries = cursor__slice(&header, header.at, count * ENTRY_SIZE);
	return encodings == USUAL_ENCODINGS && !table->entries.failed;
}

static uint64_t start_of(const struct function_table *table, size_t index)
{
	struct cursor entry = cursor__slice(&table->entries, index * ENTRY_SIZE, ENTRY_SIZE);

	return table->base + (int32_t)cursor__u32(&entry);
}

bool function_table__find(const struct function_table *table, uint64_t address, uint64_t *start,
			  uint64_t *size)
{
	size_t count = table->entries.size / ENTRY_SIZE, low = 0, high = count;
	uint64_t text_end = table->text_end;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address >= text_end)
		return false;
	*start = start_of(table, low - 1);
	*size = (low < count ? MIN(start_of(table, low), text_end) : text_end) - *start;
	return true;
}
