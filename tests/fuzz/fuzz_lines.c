/* All that leads from machine code to a line. The first byte says what the rest is. */
#include <zlib.h>

#include "clr/code/debug_info.h"
#include "clr/code/native_format.h"
#include "clr/metadata/il_code.h"
#include "clr/metadata/portable_pdb.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_pdb.h"
#include "tests/unit/fake_runtime.h"

#define ZLIB_HEADER_SIZE 2
#define DEBUG_ENTRY_SIZE 28
/* So that few runs are spent on clearing a buffer. */
#define UNPACKED_LIMIT (1 << 20)

enum part {
	PART_DEBUG_INFO,
	PART_IL,
	PART_PDB,
	PART_DEBUG_DIRECTORY,
	PART_COUNT,
};

static void add_seed(enum part part, const void *data, size_t size)
{
	uint8_t seed[1024] = { part };

	memcpy(seed + 1, data, size);
	fuzz__add_seed(seed, 1 + size);
}

/* From address 1: a CodeView entry and an embedded PDB's, then what each points to. */
static void add_debug_directory(void)
{
	static const char codeview[] = "RSDS0123456789abcdef\1\0\0\0C:\\src\\A.pdb";
	uint32_t entries[2][DEBUG_ENTRY_SIZE / 4] = { { 0, 1, 0x504d0100, 2, sizeof(codeview), 65 },
						      { 0, 0, 0x01000100, 17, 0, 129 } };
	uint32_t header[] = { 0x4244504d, fake_pdb().size };
	uint8_t seed[512] = { 0 };
	uLongf size = 256;

	compress(seed + 128 + sizeof(header) - ZLIB_HEADER_SIZE, &size, fake_pdb().data,
		 fake_pdb().size);
	entries[1][4] = sizeof(header) + size;
	memcpy(seed, entries, sizeof(entries));
	memcpy(seed + 64, codeview, sizeof(codeview));
	memcpy(seed + 128, header, sizeof(header));
	add_seed(PART_DEBUG_DIRECTORY, seed, sizeof(seed));
}

void fuzz__seeds(void)
{
	static const uint8_t debug_info[] = {
		0x09, 0, 5, 0x21, 0x42, 0x22, 0x22, 0x72, 0x12, 0x20
	};
	static const uint8_t il[] = { 0x28, 1, 0,    0,	   6,	 0x6f, 1,    0, 0, 10, 0x73, 1,
				      0,    0, 0x2b, 0x17, 0x25, 0x0a, 0x7d, 1, 0, 0,  4,    0x2a };

	add_seed(PART_DEBUG_INFO, debug_info, sizeof(debug_info));
	add_seed(PART_IL, il, sizeof(il));
	add_seed(PART_PDB, fake_pdb().data, fake_pdb().size);
	add_debug_directory();
}

static void try_debug_info(struct cursor bytes)
{
	for (enum debug_encoding encoding = 0; encoding <= DEBUG_CHUNKED; encoding++) {
		struct debug_extent map = debug_info__find_map(bytes, encoding);
		struct cursor array = bytes;
		struct il_range range;

		if (debug_info__look_up(cursor__slice(&bytes, map.at, map.size), encoding, 3,
					&range))
			fuzz__check(range.offset <= range.end);
		if (native_format__seek_element(&array, 7 * encoding))
			fuzz__check(array.at <= array.size);
	}
}

static void try_il(struct cursor il)
{
	static uint8_t bytes[FAKE_SIZE];
	static struct metadata *metadata;
	char text[64];
	struct strbuf calls = strbuf__over(text, sizeof(text));
	uint32_t offset;

	if (!metadata) {
		struct buffer_memory image = buffer_memory__over(bytes, sizeof(bytes));

		fake_runtime__build(bytes, 9, false);
		metadata = metadata__read(&image.memory, FAKE_METADATA);
	}
	il_code__list_calls(il, 0, UINT32_MAX, metadata, &calls);
	if (il_code__find_await(il, 1, &offset))
		fuzz__check(offset < il.size);
}

static void try_pdb(struct metadata *pdb)
{
	struct source_line found;

	for (uint32_t offset = 0; pdb && offset < 20; offset += 6)
		if (*portable_pdb__id(pdb).text && portable_pdb__line(pdb, 1, offset, &found))
			fuzz__check(found.line && *found.file);
	metadata__unref(pdb);
}

static void try_debug_directory(const struct buffer_memory *input)
{
	struct pe_image image = { &input->memory, .debug = 1, .debug_size = 2 * DEBUG_ENTRY_SIZE,
				  .sections = { { .size = input->size } }, .section_count = 1 };
	struct peek peek = { &input->memory };
	struct pdb_reference reference;

	pdb_reference__read(&reference, &image);
	fuzz__check(!strpbrk(reference.name, "/\\"));
	if (peek__u32(&peek, reference.embedded + 4) < UNPACKED_LIMIT)
		try_pdb(pdb_reference__unpack(&reference, &input->memory));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer_memory input = buffer_memory__over(data, size);
	struct cursor bytes = cursor__over(data, size);
	enum part part = cursor__u8(&bytes) % PART_COUNT;

	bytes = cursor__slice(&bytes, 1, size - 1);
	if (part == PART_DEBUG_INFO)
		try_debug_info(bytes);
	else if (part == PART_IL)
		try_il(bytes);
	else if (part == PART_PDB)
		try_pdb(metadata__read(&input.memory, 1));
	else
		try_debug_directory(&input);
	return 0;
}
