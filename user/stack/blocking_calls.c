#include "user/stack/blocking_calls.h"

static const struct {
	const char *method, *symbol;
} known[BLOCKING_CALL_COUNT] = {
	{ "ObjWait", "ObjectNative::WaitTimeout" },
	{ "Join", "ThreadNative::Join" },
	{ "SleepInternal", "ThreadNative::Sleep" },
};

static bool is_within(const GElf_Shdr *section, uint64_t address)
{
	return address - section->sh_addr < section->sh_size;
}

/* An entry has a pointer to the code and then one to the name, each of them relocated. */
void blocking_calls__find(struct blocking_calls *calls, struct elf_file *file)
{
	Elf64_Rela code = { 0 }, name;
	struct elf_section relocations;
	GElf_Shdr text, strings;
	const void *entry;

	if (!elf_file__export(file, "g_dacTable", NULL) ||
	    !elf_file__section_header(file, ".text", &text) ||
	    !elf_file__section_header(file, ".rodata", &strings) ||
	    !elf_file__section(file, ".rela.dyn", &relocations))
		return;
	for (; (entry = cursor__take(&relocations.bytes, sizeof(name))); code = name) {
		char method[16] = "";

		memcpy(&name, entry, sizeof(name));
		if (name.r_offset != code.r_offset + sizeof(uint64_t) ||
		    !is_within(&text, code.r_addend) || !is_within(&strings, name.r_addend))
			continue;
		elf_file__read(file, name.r_addend, method, sizeof(method) - 1);
		for (size_t i = 0; i < ARRAY_SIZE(known); i++)
			if (strcmp(method, known[i].method) == 0)
				calls->functions[i] = code.r_addend;
	}
}

const char *blocking_calls__name(const struct blocking_calls *calls, uint64_t function)
{
	for (size_t i = 0; function && i < ARRAY_SIZE(known); i++)
		if (calls->functions[i] == function)
			return known[i].symbol;
	return NULL;
}
