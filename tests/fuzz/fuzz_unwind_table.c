/* The unwind table and the symbols of a target's library. */
#include <sys/auxv.h>

#include "tests/fuzz/fuzz.h"
#include "user/stack/runtime/names.h"
#include "user/stack/symbol_table.h"
#include "user/stack/unwind_table.h"

/* The vDSO is a small library with both. */
void fuzz__seeds(void)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-int-to-ptr)

	fuzz__add_seed(image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize);
}

static bool is_valid(struct place place)
{
	return place.base >= 0 && place.base <= BASE_NONE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct elf_file *file = elf_file__open(fuzz__file(data, size));
	struct symbol_table names = { 0 };
	struct runtime_names *purposes;
	struct unwind_table *table;

	if (!file)
		return 0;
	table = unwind_table__new(file);
	purposes = runtime_names__read(file);
	symbol_table__add_elf(&names, file);
	for (uint64_t address = 0; address < size; address += 61) {
		struct unwind_rule rule = unwind_table__rule(table, address);
		const char *name = symbol_table__find(&names, address);

		/* The walk uses these as indices. */
		fuzz__check(rule.cfa.base >= 0 && rule.cfa.base < REGISTER_COUNT);
		fuzz__check(is_valid(rule.return_address) && is_valid(rule.frame_pointer) &&
			    is_valid(rule.spare_pointer));
		fuzz__check(rule.kind != RULE_CALL || rule.return_address.base != BASE_NONE);
		fuzz__check(unwind_table__function(table, address) <= address);
		runtime_names__find(purposes, file, address,
				    unwind_table__function_size(table, address));
		if (name)
			free(symbol__demangle(name));
	}
	runtime_names__free(purposes);
	symbol_table__free(&names);
	unwind_table__free(table);
	elf_file__close(file);
	return 0;
}
