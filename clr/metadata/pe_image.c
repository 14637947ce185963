#include "clr/metadata/pe_image.h"

#define DOS_MAGIC 0x5a4d
#define PE_MAGIC 0x4550
#define PE32_PLUS_MAGIC 0x20b
#define SECTION_EXECUTABLE 0x20000000

enum {
	DOS_PE_OFFSET = 60,
	COFF_SECTION_COUNT = 6,
	COFF_OPTIONAL_SIZE = 20,
	COFF_SIZE = 24,
	OPTIONAL_IMAGE_SIZE = 56,
	OPTIONAL_DIRECTORIES_32 = 96,
	OPTIONAL_DIRECTORIES_64 = 112,
	DIRECTORY_DEBUG = 6 * 8,
	DIRECTORY_CLI_HEADER = 14 * 8,
	SECTION_HEADER_SIZE = 40,
	CLI_METADATA = 8,
	CLI_NATIVE_HEADER = 64,
	EXPORT_FUNCTIONS = 28,
};

static uint32_t number_at(struct cursor *cursor, uint64_t offset, size_t size)
{
	cursor__seek(cursor, offset);
	return cursor__uint(cursor, size);
}

static uint32_t read_u32(const struct pe_image *image, uint64_t offset)
{
	uint32_t value;

	return memory__read(image->memory, image->base + offset, &value, sizeof(value)) ? value : 0;
}

bool pe_image__read(struct pe_image *image, const struct memory *memory, uint64_t base)
{
	uint8_t bytes[1024];
	struct cursor header =
		cursor__over(bytes, memory->read(memory, base, bytes, sizeof(bytes)));
	uint64_t coff = number_at(&header, DOS_PE_OFFSET, 4), optional = coff + COFF_SIZE, at;

	if (number_at(&header, 0, 2) != DOS_MAGIC || number_at(&header, coff, 4) != PE_MAGIC)
		return false;
	*image = (struct pe_image){ .memory = memory, .base = base };
	image->size = number_at(&header, optional + OPTIONAL_IMAGE_SIZE, 4);
	at = optional + (number_at(&header, optional, 2) == PE32_PLUS_MAGIC
				 ? OPTIONAL_DIRECTORIES_64
				 : OPTIONAL_DIRECTORIES_32);
	image->exports = number_at(&header, at, 4);
	image->debug = number_at(&header, at + DIRECTORY_DEBUG, 4);
	image->debug_size = number_at(&header, at + DIRECTORY_DEBUG + 4, 4);
	image->cli_header = number_at(&header, at + DIRECTORY_CLI_HEADER, 4);

	image->section_count = number_at(&header, coff + COFF_SECTION_COUNT, 2);
	image->section_count = MIN(image->section_count, PE_SECTION_LIMIT);
	at = optional + number_at(&header, coff + COFF_OPTIONAL_SIZE, 2);
	for (size_t i = 0; i < image->section_count; i++, at += SECTION_HEADER_SIZE) {
		image->sections[i] = (struct pe_section){
			.size = number_at(&header, at + 8, 4),
			.address = number_at(&header, at + 12, 4),
			.file_offset = number_at(&header, at + 20, 4),
			.executable = number_at(&header, at + 36, 4) & SECTION_EXECUTABLE,
		};
	}
	return !header.failed;
}

const struct pe_section *pe_image__section(const struct pe_image *image, uint64_t relative)
{
	for (size_t i = 0; i < image->section_count; i++) {
		if (relative - image->sections[i].address < image->sections[i].size)
			return &image->sections[i];
	}
	return NULL;
}

static uint64_t offset_of(const struct pe_image *image, uint32_t relative, bool flat)
{
	const struct pe_section *section = pe_image__section(image, relative);

	if (!section)
		return 0;
	return flat ? (uint64_t)section->file_offset + relative - section->address : relative;
}

static uint64_t find_metadata(const struct pe_image *image, bool flat)
{
	uint64_t header, root;
	char magic[METADATA_MAGIC_SIZE];

	if (!image->cli_header)
		return 0;
	header = offset_of(image, image->cli_header, flat);
	root = image->base + offset_of(image, read_u32(image, header + CLI_METADATA), flat);
	if (!memory__read(image->memory, root, magic, sizeof(magic)) ||
	    memcmp(magic, METADATA_MAGIC, sizeof(magic)) != 0)
		return 0;
	return root;
}

uint64_t pe_image__metadata(const struct pe_image *image)
{
	return find_metadata(image, false) ?: find_metadata(image, true);
}

uint64_t pe_image__address(const struct pe_image *image, uint32_t relative)
{
	uint64_t offset = offset_of(image, relative, !find_metadata(image, false));

	return offset ? image->base + offset : 0;
}

uint32_t pe_image__ready_to_run(const struct pe_image *image)
{
	if (image->cli_header)
		return read_u32(image, (uint64_t)image->cli_header + CLI_NATIVE_HEADER);
	/* A composite image has no CLI header, and one export: RTR_HEADER. */
	if (image->exports)
		return read_u32(image,
				read_u32(image, (uint64_t)image->exports + EXPORT_FUNCTIONS));
	return 0;
}
