#include "tests/unit/fake_binary.h"

#include <sys/mman.h>
#include <unistd.h>

#define TEXT 0x200
#define ENABLED_CHECK 0x200
#define HELPER 0x210
#define TEXT_END 0x380
#define FUNCTIONS 0x400
#define STRINGS 0x500
#define RELOCATIONS 0x600
#define NOTES 0xa00
#define SECTION_NAMES 0x1400
#define SECTIONS 0x1600
#define TRACEPOINT_SIZE 0x40

struct builder {
	uint8_t *bytes;
	size_t at, relocations, sections, names;
};

static void put(struct builder *b, const void *data, size_t size)
{
	memcpy(b->bytes + b->at, data, size);
	b->at += size;
}

#define CODE(b, text) put(b, text, sizeof(text) - 1)

static void put32(struct builder *b, uint64_t value)
{
	put(b, &value, sizeof(uint32_t));
}

/* cmp [rip+x], 0 */
static void put_test(struct builder *b, const char *opcode, uint64_t global)
{
	put(b, opcode, 2);
	put32(b, global - (b->at + 5));
	CODE(b, "\0");
}

static void build_text(struct builder *b, uint64_t state, bool event_log)
{
	static const uint32_t starts[] = {
		ENABLED_CHECK, HELPER, FAKE_GC_START, FAKE_GC_END, FAKE_CALLER,
	};

	b->at = ENABLED_CHECK;
	put_test(b, "\x83\x3d", state);
	b->at = HELPER;
	put_test(b, "\x80\x3d", FAKE_EVENT_LOG + 4);
	CODE(b, "\x74\x10");
	put_test(b, "\x83\x3d", FAKE_EVENT_LOG);

	b->at = FAKE_GC_START;
	if (event_log) {
		CODE(b, "\x55\xe8");
		put32(b, HELPER - (b->at + 4));
	}
	put_test(b, "\x83\x3d", state);
	CODE(b, "\x74\x10");
	b->at = FAKE_GC_END;
	CODE(b, "\x48\x83\xec\x28");
	put_test(b, "\x83\x3d", state + TRACEPOINT_SIZE);
	CODE(b, "\x74\x10");
	b->at = FAKE_CALLER;
	CODE(b, "\x55");
	put_test(b, "\x83\x3d", state);
	put_test(b, "\x83\x3d", state + TRACEPOINT_SIZE);

	b->at = FUNCTIONS;
	CODE(b, "\x01\x1b\x03\x3b\0\0\0\0");
	put32(b, ARRAY_SIZE(starts));
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		put32(b, starts[i] - FUNCTIONS);
		put32(b, 0);
	}
}

static void relocate(struct builder *b, uint64_t where, uint64_t target)
{
	const Elf64_Rela relocation = { where, R_X86_64_RELATIVE, (int64_t)target };

	memcpy(b->bytes + RELOCATIONS + b->relocations, &relocation, sizeof(relocation));
	b->relocations += sizeof(relocation);
}

static void build_event(struct builder *b, enum fake_layout layout, size_t index, const char *name)
{
	uint64_t tracepoint = FAKE_TRACEPOINTS + index * TRACEPOINT_SIZE;
	uint64_t strings = STRINGS + index * 0x40,
		 inside = (index ? FAKE_GC_END : FAKE_GC_START) + 12;

	b->at = strings;
	CODE(b, "DotNETRuntime");
	put(b, layout == FAKE_LTTNG_2_12 ? ":" : "", 1);
	put(b, name, strlen(name));
	relocate(b, tracepoint + (layout == FAKE_LTTNG_2_13 ? 8 : 0), strings);
	if (layout == FAKE_LTTNG_2_13)
		relocate(b, tracepoint + 16, strings + sizeof("DotNETRuntime"));

	b->at = NOTES + index * 0x50;
	put32(b, sizeof("stapsdt"));
	put32(b, 0x50 - 20);
	put32(b, 3);
	CODE(b, "stapsdt\0");
	put(b, (uint64_t[3]){ inside }, 3 * sizeof(uint64_t));
	CODE(b, "DotNETRuntime\0");
	put(b, name, strlen(name));
}

static void add_section(struct builder *b, const char *name, uint64_t at, uint64_t size)
{
	const Elf64_Shdr header = { ++b->names, b->sections ? SHT_PROGBITS : SHT_STRTAB,
				    SHF_WRITE,	at,
				    at,		size };

	memcpy(b->bytes + SECTION_NAMES + b->names, name, strlen(name) + 1);
	b->names += strlen(name);
	memcpy(b->bytes + SECTIONS + ++b->sections * sizeof(header), &header, sizeof(header));
}

void fake_binary__build(uint8_t bytes[FAKE_BINARY_SIZE], enum fake_layout layout, bool event_log)
{
	const Elf64_Phdr everything = {
		.p_type = PT_LOAD,
		.p_flags = PF_R | PF_W | PF_X,
		.p_filesz = FAKE_BINARY_SIZE,
		.p_memsz = FAKE_BINARY_SIZE,
	};
	Elf64_Ehdr header = {
		.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_shoff = SECTIONS,
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shstrndx = 1,
	};
	bool is_new = layout == FAKE_LTTNG_2_13;
	struct builder b = { .bytes = memset(bytes, 0, FAKE_BINARY_SIZE) };

	build_text(&b, FAKE_TRACEPOINTS + (is_new ? 24 : 8), event_log);
	build_event(&b, layout, 0, "GCStart");
	build_event(&b, layout, 1, "GCEnd_V1");

	add_section(&b, ".shstrtab", SECTION_NAMES, 0x100);
	add_section(&b, ".text", TEXT, TEXT_END - TEXT);
	add_section(&b, ".eh_frame_hdr", FUNCTIONS, 0x40);
	add_section(&b, ".rela.dyn", RELOCATIONS, b.relocations);
	add_section(&b, ".data", FAKE_DATA, 0x400);
	if (layout == FAKE_NOTES_ONLY)
		add_section(&b, ".note.stapsdt", NOTES, 0xa0);
	else
		add_section(&b, is_new ? "lttng_ust_tracepoints" : "__tracepoints",
			    FAKE_TRACEPOINTS, (uint64_t)2 * TRACEPOINT_SIZE);

	header.e_shnum = b.sections + 1;
	b.at = 0;
	put(&b, &header, sizeof(header));
	put(&b, &everything, sizeof(everything));
}

bool fake_binary__read(const uint8_t *bytes, size_t size, struct runtime_image *image)
{
	int fd = memfd_create("runtime", MFD_CLOEXEC);
	struct elf_file *file;

	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	file = elf_file__open(fd);
	if (!file)
		return false;
	runtime_image__read(image, file);
	elf_file__close(file);
	return true;
}
