#include "user/stack/symbol_table.h"

#include "base/text.h"

#define SYMBOL_COUNT_LIMIT (2 << 20)
#define NAMES_SIZE_LIMIT (128 << 20)
#define NAME_LENGTH_LIMIT 1024
#define SUBSTITUTION_LIMIT 24

/* From libstdc++, which declares it for C++ only. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static void add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name)
{
	size_t length = strnlen(name, NAME_LENGTH_LIMIT);

	if (!length || table->symbols.count >= SYMBOL_COUNT_LIMIT ||
	    table->names.count >= NAMES_SIZE_LIMIT)
		return;
	vec__push(&table->symbols,
		  (struct symbol){ start, MIN(size, UINT32_MAX), table->names.count });
	/* A version, as in "memcpy@@GLIBC_2.14", is no part of the name. */
	for (size_t i = 0; i < length && name[i] != '@'; i++)
		vec__push(&table->names, name[i]);
	vec__push(&table->names, '\0');
}

/* Of the aliases of a function the last is the one found, so the plainest name goes last. */
static int compare_symbols(const void *left, const void *right, void *names)
{
	const struct symbol *a = left, *b = right;
	const char *a_name = (char *)names + a->name_at, *b_name = (char *)names + b->name_at;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return (int)(strspn(b_name, "_") - strspn(a_name, "_"))
		       ?: (int)(strlen(b_name) - strlen(a_name)) ?: strcmp(b_name, a_name);
}

static void sort(struct symbol_table *table)
{
	if (table->symbols.count)
		qsort_r(table->symbols.items, table->symbols.count, sizeof(struct symbol),
			compare_symbols, table->names.items);
}

static void add_section(struct symbol_table *table, struct elf_file *file, const char *symbols_name,
			const char *strings_name)
{
	struct elf_section symbols, strings;
	const void *entry;
	Elf64_Sym symbol;

	if (!elf_file__section(file, symbols_name, &symbols) ||
	    !elf_file__section(file, strings_name, &strings))
		return;
	while ((entry = cursor__take(&symbols.bytes, sizeof(symbol)))) {
		char name[NAME_LENGTH_LIMIT + 1];
		struct cursor text = strings.bytes;
		size_t length;

		memcpy(&symbol, entry, sizeof(symbol));
		cursor__seek(&text, symbol.st_name);
		length = MIN(cursor__left(&text), NAME_LENGTH_LIMIT);
		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF ||
		    !symbol.st_size || !length)
			continue;
		memcpy(name, text.data + text.at, length);
		name[length] = '\0';
		add(table, symbol.st_value, symbol.st_size, name);
	}
}

void symbol_table__add_elf(struct symbol_table *table, struct elf_file *file)
{
	add_section(table, file, ".symtab", ".strtab");
	add_section(table, file, ".dynsym", ".dynstr");
	sort(table);
}

void symbol_table__free(struct symbol_table *table)
{
	vec__free(&table->symbols);
	vec__free(&table->names);
}

const char *symbol_table__find(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->symbols.count;
	const struct symbol *symbol;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->symbols.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	symbol = &table->symbols.items[low - 1];
	return address - symbol->start < symbol->size ? table->names.items + symbol->name_at : NULL;
}

/* Each back-reference ("S_", "S1_", "T_") can double the result, and the demangler has no bound. */
static bool may_explode(const char *name)
{
	size_t references = 0;

	for (const char *at = name; (at = strpbrk(at, "ST")); at++)
		references += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
	return references > SUBSTITUTION_LIMIT;
}

char *symbol__demangle(const char *name)
{
	char *plain = NULL;

	if (text__starts_with(name, "_Z") && !may_explode(name))
		plain = __cxa_demangle(name, NULL, NULL, NULL);
	return plain ?: xstrdup(name);
}
