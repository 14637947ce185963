#include "user/stack/blocking_calls.h"

static const struct {
	const char *entry;
	const char *symbol; /* of an FCall; a QCall's is the name of its entry */
} known[BLOCKING_CALL_COUNT] = {
	{ "ObjWait", "ObjectNative::WaitTimeout" },
	{ "Join", "ThreadNative::Join" },
	{ "SleepInternal", "ThreadNative::Sleep" },
	{ "Monitor_Wait" },
	{ "ThreadNative_Join" },
	{ "ThreadNative_Sleep" },
};

static bool is_within(const GElf_Shdr *section, uint64_t address)
{
	return address - section->sh_addr < section->sh_size;
}

static void note(struct blocking_calls *calls, const struct elf_file *file, uint64_t code,
		 uint64_t name, bool is_fcall)
{
	char entry[24] = "";

	elf_file__read(file, name, entry, sizeof(entry) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (is_fcall == (known[i].symbol != NULL) && strcmp(entry, known[i].entry) == 0)
			calls->functions[i] = code;
}

/* An entry is two relocated pointers: code and then name for an FCall, the reverse for a QCall. */
void blocking_calls__find(struct blocking_calls *calls, struct elf_file *file)
{
	Elf64_Rela first = { 0 }, second;
	struct elf_section relocations;
	GElf_Shdr text, strings;
	const void *entry;

	if (!elf_file__export(file, "g_dacTable", NULL) ||
	    !elf_file__section_header(file, ".text", &text) ||
	    !elf_file__section_header(file, ".rodata", &strings) ||
	    !elf_file__section(file, ".rela.dyn", &relocations))
		return;
	for (; (entry = cursor__take(&relocations.bytes, sizeof(second))); first = second) {
		memcpy(&second, entry, sizeof(second));
		if (second.r_offset != first.r_offset + sizeof(uint64_t))
			continue;
		if (is_within(&text, first.r_addend) && is_within(&strings, second.r_addend))
			note(calls, file, first.r_addend, second.r_addend, true);
		else if (is_within(&strings, first.r_addend) && is_within(&text, second.r_addend))
			note(calls, file, second.r_addend, first.r_addend, false);
	}
}

const char *blocking_calls__name(const struct blocking_calls *calls, uint64_t function)
{
	for (size_t i = 0; function && i < ARRAY_SIZE(known); i++)
		if (calls->functions[i] == function)
			return known[i].symbol ?: known[i].entry;
	return NULL;
}
