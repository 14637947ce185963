#include "usdt/runtime_calls.h"

static bool is_within(const GElf_Shdr *section, uint64_t address)
{
	return address - section->sh_addr < section->sh_size;
}

/* An entry is two relocated pointers: code and then name for an FCall, the reverse for a QCall. */
void runtime_calls__each(struct elf_file *file,
			 void (*visit)(void *context, const struct runtime_call *call),
			 void *context)
{
	Elf64_Rela first = { 0 }, second;
	struct elf_section relocations;
	GElf_Shdr text, strings;
	const void *entry;

	if (!elf_file__section_header(file, ".text", &text) ||
	    !elf_file__section_header(file, ".rodata", &strings) ||
	    !elf_file__section(file, ".rela.dyn", &relocations))
		return;
	for (; (entry = cursor__take(&relocations.bytes, sizeof(second))); first = second) {
		struct runtime_call call = { .entry = first.r_offset,
					     .is_fcall = is_within(&text, first.r_addend) };
		uint64_t name;

		memcpy(&second, entry, sizeof(second));
		call.function = call.is_fcall ? first.r_addend : second.r_addend;
		name = call.is_fcall ? second.r_addend : first.r_addend;
		if (second.r_offset != first.r_offset + sizeof(uint64_t) ||
		    !is_within(&text, call.function) || !is_within(&strings, name))
			continue;
		elf_file__read(file, name, call.name, sizeof(call.name) - 1);
		visit(context, &call);
	}
}
