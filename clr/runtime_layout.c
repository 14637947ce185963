#include "clr/runtime_layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/elf_file.h"

#define VERSION_MARK "@(#)Version "
#define DATA_SIZE_LIMIT (4u << 20)
#define OLDEST_VERSION 6
#define NEWEST_VERSION 10

static const struct runtime_layout common_layout = {
	.fragment_next = 0,
	.fragment_begin = 8,
	.fragment_end = 16,
	.fragment_section = 24,
	.section_begin = 0,
	.section_end = 8,
	.section_next = 24,
	.heap_start = 16,
	.heap_end = 24,
	.heap_map_base = 32,
	.heap_map = 40,
	.header_method = 24,
	.header_function_count = 32,
	.header_functions = 36,
	.method_token = 0,
	.method_chunk_index = 2,
	.method_flags = 6,
	.method_alignment = 8,
	.chunk_size = 24,
	.chunk_type = 0,
	.chunk_token_range = 18,
	.type_flags = 0,
	.type_base_size = 4,
	.type_flags2 = 8,
	.type_module = 24,
	.type_canonical = 40,
	.type_instantiation = 48,
};

static const struct {
	uint32_t section_flags, section_heap, token_remainder_bits, dynamic_name, module_name;
} by_version[] = {
	/*  6 */ { 40, 48, 14, 24, 0x008 },
	/*  7 */ { 40, 48, 13, 24, 0x100 },
	/*  8 */ { 16, 40, 12, 24, 0x108 },
	/*  9 */ { 16, 40, 12, 32, 0x108 },
	/* 10 */ { 16, 40, 12, 32, 0x0c0 },
};

static uint64_t export_address(const struct elf_file *file, const char *name, uint64_t bias)
{
	uint64_t address;

	return elf_file__export(file, name, &address) ? bias + address : 0;
}

struct runtime_symbols runtime_symbols__read(int fd, uint64_t bias)
{
	struct elf_file *file = elf_file__open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
	struct runtime_symbols symbols = { .bias = bias };
	GElf_Shdr data;

	if (!file)
		return symbols;
	symbols.dac_table = export_address(file, "g_dacTable", bias);
	symbols.contract_descriptor = export_address(file, "DotNetRuntimeContractDescriptor", bias);
	if (elf_file__section_header(file, ".data", &data)) {
		symbols.data = bias + data.sh_addr;
		symbols.data_size = data.sh_size;
	}
	elf_file__close(file);
	return symbols;
}

/* The major version, or 0. */
static uint32_t read_version(const struct memory *memory, const struct runtime_symbols *symbols)
{
	size_t size = MIN(symbols->data_size, DATA_SIZE_LIMIT);
	char *data = xcalloc(size + 1, 1);
	const char *mark;
	uint32_t version;

	size = memory->read(memory, symbols->data, data, size);
	mark = memmem(data, size, VERSION_MARK, strlen(VERSION_MARK));
	version = mark ? strtoul(mark + strlen(VERSION_MARK), NULL, 10) : 0;
	free(data);
	return version;
}

static void set_known_offsets(struct runtime_layout *layout, uint32_t version)
{
	size_t row = MIN(version, NEWEST_VERSION) - OLDEST_VERSION;

	*layout = common_layout;
	layout->version = version;
	layout->section_flags = by_version[row].section_flags;
	layout->section_heap = by_version[row].section_heap;
	layout->token_remainder_bits = by_version[row].token_remainder_bits;
	layout->method_dynamic_name = by_version[row].dynamic_name;
	layout->module_name = by_version[row].module_name;
}

int runtime_layout__read(struct runtime_layout *layout, const struct memory *memory,
			 const struct runtime_symbols *symbols)
{
	uint64_t first_global = memory__u64(memory, symbols->dac_table);
	uint32_t version;

	/* The runtime fills in this table as it starts. */
	if (symbols->dac_table && !first_global)
		return -EAGAIN;
	version = read_version(memory, symbols);
	/* A build from source may carry no version; a descriptor with the route means 10 or later.
	 */
	set_known_offsets(layout, version >= OLDEST_VERSION ? version : NEWEST_VERSION);
	if (contract_descriptor__apply(layout, memory, symbols->contract_descriptor) &&
	    layout->code_ranges)
		return 0;
	if (version < OLDEST_VERSION || version > NEWEST_VERSION || !first_global)
		return -ENOTSUP;
	layout->code_ranges = version == 6 ? symbols->bias + (uint32_t)first_global : first_global;
	return 0;
}
