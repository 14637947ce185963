#include "user/stack/runtime/findings.h"

#include "usdt/locate.h"

#define FINDING_LIMIT 16384
#define POINTER_LIMIT (1 << 20)

void runtime_findings__add(runtime_findings *findings, uint64_t function, enum name_source source,
			   const char *text)
{
	if (function && findings->count < FINDING_LIMIT)
		vec__push(findings, (struct runtime_name){ function, source, xstrdup(text) });
}

static int by_address(const void *left, const void *right)
{
	const struct pointer *a = left, *b = right;

	return COMPARE(a->at, b->at);
}

void pointers__read(pointers *all, struct elf_file *file)
{
	struct elf_section relocations;
	const void *bytes;
	Elf64_Rela entry;

	if (!elf_file__section(file, ".rela.dyn", &relocations))
		return;
	while ((bytes = cursor__take(&relocations.bytes, sizeof(entry))) &&
	       all->count < POINTER_LIMIT) {
		memcpy(&entry, bytes, sizeof(entry));
		if (ELF64_R_TYPE(entry.r_info) == code_relative_relocation)
			vec__push(all, (struct pointer){ entry.r_offset, entry.r_addend });
	}
	vec__sort(all, by_address);
}

uint64_t pointers__target(const pointers *all, uint64_t at)
{
	const struct pointer key = { at }, *found = NULL;

	if (all->count)
		found = bsearch(&key, all->items, all->count, sizeof(key), by_address);
	return found ? found->target : 0;
}
