/* ELF files whose sizes and counts lie, and the unwind tables in them. */
#include <dwarf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/unit/unit.h"
#include "user/stack/unwind_table.h"

#define NAMES "\0.shstrtab\0.dynsym\0.dynstr\0.eh_frame\0exported"
#define INFLATED_SIZE (64 << 20)
#define GROWTH_LIMIT_KIB (16 << 10)
#define FUNCTION 0x1000

enum {
	SHSTRTAB = 1,
	DYNSYM,
	DYNSTR,
	EH_FRAME,
	SECTION_COUNT
};

struct fake_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[SECTION_COUNT];
	Elf64_Sym symbol;
	char names[sizeof(NAMES)];
	uint8_t data[256 << 10];
};

static struct fake_elf fake;

static uint32_t name_at(const char *name)
{
	return (char *)memmem(NAMES, sizeof(NAMES), name, strlen(name) + 1) - &NAMES[0];
}

static Elf64_Shdr section(const char *name, uint32_t type, size_t offset, size_t size)
{
	return (Elf64_Shdr){ name_at(name), type, .sh_offset = offset, .sh_size = size,
			     .sh_link = DYNSTR };
}

static int reset(void **state UNUSED)
{
	const size_t names = offsetof(struct fake_elf, names);

	fake = (struct fake_elf){
		.header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			      EV_CURRENT },
			    ET_DYN,
			    EM_X86_64,
			    EV_CURRENT,
			    .e_shoff = offsetof(struct fake_elf, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = SECTION_COUNT,
			    .e_shstrndx = SHSTRTAB },
		.symbol = { name_at("exported"), .st_shndx = 1, .st_value = FUNCTION },
		.names = NAMES,
	};
	fake.sections[SHSTRTAB] = section(".shstrtab", SHT_STRTAB, names, sizeof(NAMES));
	fake.sections[DYNSTR] = section(".dynstr", SHT_STRTAB, names, sizeof(NAMES));
	fake.sections[DYNSYM] = section(".dynsym", SHT_DYNSYM, offsetof(struct fake_elf, symbol),
					sizeof(Elf64_Sym));
	fake.sections[EH_FRAME] = section(".eh_frame", SHT_PROGBITS,
					  offsetof(struct fake_elf, data), sizeof(fake.data));
	return 0;
}

static struct elf_file *open_fake(void)
{
	int fd = memfd_create("elf", MFD_CLOEXEC);

	assert_int_equal(write(fd, &fake, sizeof(fake)), sizeof(fake));
	return elf_file__open(fd);
}

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

static bool exports_its_symbol(void)
{
	long before = peak_kib();
	struct elf_file *file = open_fake();
	uint64_t address = 0;
	bool found = file && elf_file__export(file, "exported", &address);

	elf_file__close(file);
	assert_true(peak_kib() - before < GROWTH_LIMIT_KIB);
	return found && address == FUNCTION;
}

static void compressed_string_tables_are_not_inflated(void **state)
{
	const Elf64_Chdr header = { ELFCOMPRESS_ZLIB, .ch_size = INFLATED_SIZE, .ch_addralign = 1 };
	char *plain = mmap(NULL, INFLATED_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	const int tables[] = { SHSTRTAB, DYNSTR };

	memcpy(plain, NAMES, sizeof(NAMES));
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		Elf64_Shdr *table = &fake.sections[tables[i]];
		uLongf size = sizeof(fake.data) - sizeof(header);

		reset(state);
		assert_true(exports_its_symbol());
		memcpy(fake.data, &header, sizeof(header));
		assert_int_equal(
			compress(fake.data + sizeof(header), &size, (Bytef *)plain, INFLATED_SIZE),
			Z_OK);
		table->sh_flags = SHF_COMPRESSED;
		table->sh_offset = offsetof(struct fake_elf, data);
		table->sh_size = sizeof(header) + size;
		assert_false(exports_its_symbol());
	}
	munmap(plain, INFLATED_SIZE);
}

static void sizes_and_counts_beyond_the_file_are_refused(void **state)
{
	for (int i = SHSTRTAB; i <= DYNSTR; i++) {
		reset(state);
		fake.sections[i].sh_size = ELF_SECTION_SIZE_LIMIT;
		assert_false(exports_its_symbol());
	}
	reset(state);
	fake.header.e_shnum = 0;
	fake.sections[0].sh_size = UINT32_MAX;
	assert_null(open_fake());
	reset(state);
	fake.header.e_phnum = PN_XNUM;
	assert_null(open_fake());
}

/* The rule @offset bytes into a function whose FDE has these instructions. */
static struct unwind_rule rule_after(const uint8_t *instructions, size_t size, uint64_t offset)
{
	/* Addresses of four bytes; the CFA is rsp + 8, with the return address below it. */
	static const uint8_t cie[] = "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x03"
				     "\x0c\x07\x08\x90\x01\0";
	const uint32_t fde[] = { 13 + size, sizeof(cie) + 4, FUNCTION, 0x100 };
	long before = peak_kib();
	struct unwind_table *table;
	struct unwind_rule rule;
	struct elf_file *file;

	reset(NULL);
	memcpy(fake.data, cie, sizeof(cie));
	memcpy(fake.data + sizeof(cie), fde, sizeof(fde));
	memcpy(fake.data + sizeof(cie) + sizeof(fde) + 1, instructions, size);
	file = open_fake();
	table = unwind_table__new(file);
	rule = unwind_table__rule(table, FUNCTION + offset);
	unwind_table__free(table);
	elf_file__close(file);
	assert_true(peak_kib() - before < GROWTH_LIMIT_KIB);
	return rule;
}

static void rows_follow_the_instructions(void **state UNUSED)
{
	static const uint8_t code[] = {
		DW_CFA_advance_loc + 1,
		DW_CFA_def_cfa_offset,
		16,
		DW_CFA_offset + REGISTER_FP,
		2,
		DW_CFA_advance_loc + 3,
		DW_CFA_def_cfa_register,
		REGISTER_FP,
		DW_CFA_advance_loc + 4,
		DW_CFA_remember_state,
		DW_CFA_def_cfa,
		REGISTER_SP,
		8,
		DW_CFA_advance_loc + 1,
		DW_CFA_restore_state,
	};
	const struct place cfas[] = {
		[0] = { REGISTER_SP, 8 }, [1] = { REGISTER_SP, 16 }, [4] = { REGISTER_FP, 16 },
		[8] = { REGISTER_SP, 8 }, [9] = { REGISTER_FP, 16 },
	};

	for (size_t offset = 0; offset < ARRAY_SIZE(cfas); offset++) {
		struct unwind_rule rule = rule_after(code, sizeof(code), offset);

		assert_int_equal(rule.kind, RULE_CALL);
		assert_int_equal(rule.frame_pointer.base, offset ? BASE_CFA : BASE_NONE);
		if (cfas[offset].offset)
			assert_memory_equal(&rule.cfa, &cfas[offset], sizeof(rule.cfa));
	}
	assert_int_equal(rule_after(code, sizeof(code), 0x100).kind, RULE_UNKNOWN);
}

static void a_high_register_or_endless_states_take_no_memory(void **state UNUSED)
{
	static const uint8_t register_8_million[] = { DW_CFA_undefined, 0x80, 0x80, 0x80, 0x04 };
	static uint8_t states[200 << 10];

	assert_int_equal(rule_after(register_8_million, sizeof(register_8_million), 0).kind,
			 RULE_CALL);
	memset(states, DW_CFA_remember_state, sizeof(states));
	assert_int_equal(rule_after(states, sizeof(states), 0).kind, RULE_UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compressed_string_tables_are_not_inflated),
		cmocka_unit_test(sizes_and_counts_beyond_the_file_are_refused),
		cmocka_unit_test(rows_follow_the_instructions),
		cmocka_unit_test(a_high_register_or_endless_states_take_no_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
