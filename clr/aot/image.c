#include "clr/aot/image.h"

#include <stdlib.h>

#define HEADER_SIGNATURE 0x525452 /* "RTR" */
#define HEADER_MAJOR_AT 4
#define HEADER_COUNT_AT 12
#define HEADER_ROW_SIZE_AT 14
#define HEADER_SIZE 16
/* A row is an id, flags, and pointers to the start and the end. */
#define ROW_START_AT 8
#define ROW_END_AT 16
#define ROW_SIZE 24
#define ROW_LIMIT 256
#define TABLE_SIZE_LIMIT (64 << 20)

static const uint32_t table_ids[AOT_TABLE_COUNT] = {
	[AOT_TYPES] = 301,    [AOT_INVOKES] = 306,	[AOT_REFERENCES] = 308,
	[AOT_METADATA] = 313, [AOT_STACK_TRACES] = 327,
};

/* Some linkers leave a pointer's place empty, and its value in the relocation alone. */
static uint64_t read_pointer(const struct aot_image *image, struct peek *peek, uint64_t address)
{
	struct cursor relocations = image->relocations;
	Elf64_Rela relocation;
	const void *bytes;

	while ((bytes = cursor__take(&relocations, sizeof(relocation)))) {
		memcpy(&relocation, bytes, sizeof(relocation));
		if (relocation.r_offset == address && !ELF64_R_SYM(relocation.r_info))
			return relocation.r_addend;
	}
	return peek__u64(peek, address);
}

static uint64_t find_header(const struct aot_image *image, struct peek *peek)
{
	uint64_t header = read_pointer(image, peek, image->modules);

	peek->failed |= peek__u32(peek, header) != HEADER_SIGNATURE ||
			peek__uint(peek, header + HEADER_ROW_SIZE_AT, 1) != ROW_SIZE;
	return header;
}

int aot_image__version(const struct aot_image *image)
{
	struct peek peek = { image->file, !image->modules };

	switch (peek__u32(&peek, find_header(image, &peek) + HEADER_MAJOR_AT)) {
	case 9 | 1 << 16:
		return 8;
	case 10 | 1 << 16:
		return 9;
	case 16:
		return 10;
	default:
		return 0;
	}
}

struct elf_section aot_image__table(const struct aot_image *image, enum aot_table table)
{
	struct peek peek = { image->file };
	uint64_t header = find_header(image, &peek), row = header + HEADER_SIZE, start, size;
	size_t rows = peek__u16(&peek, header + HEADER_COUNT_AT);
	void *bytes;

	for (rows = MIN(rows, ROW_LIMIT); rows && peek__u32(&peek, row) != table_ids[table]; rows--)
		row += ROW_SIZE;
	start = read_pointer(image, &peek, row + ROW_START_AT);
	size = read_pointer(image, &peek, row + ROW_END_AT) - start;
	if (!rows || peek.failed || !size || size > TABLE_SIZE_LIMIT)
		return (struct elf_section){ 0 };
	bytes = xcalloc(size, 1);
	if (memory__read(image->file, start, bytes, size))
		return (struct elf_section){ start, cursor__over(bytes, size) };
	free(bytes);
	return (struct elf_section){ 0 };
}

struct aot_image aot_image__of(struct elf_file *elf)
{
	struct aot_image image = { elf_file__memory(elf) };
	struct elf_section relocations;
	GElf_Shdr modules, stubs;

	if (!elf_file__section_header(elf, "__modules", &modules))
		return image;
	image.modules = modules.sh_addr;
	if (elf_file__section_header(elf, "__unbox", &stubs)) {
		image.stubs = stubs.sh_addr;
		image.stubs_size = stubs.sh_size;
	}
	if (elf_file__section(elf, ".rela.dyn", &relocations))
		image.relocations = relocations.bytes;
	return image;
}
