/* Function names by address, from ELF symbols. All zeroes is an empty table. */
#pragma once

#include "base/elf_file.h"
#include "base/vec.h"

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name_at;
};

struct symbol_table {
	VEC(struct symbol) symbols;
	VEC(char) names;
};

/* Adds the functions of .symtab and .dynsym. */
void symbol_table__add_elf(struct symbol_table *table, struct elf_file *file);
void symbol_table__free(struct symbol_table *table);

/* The name as the file spells it, or NULL. Good until the table changes. */
const char *symbol_table__find(const struct symbol_table *table, uint64_t address);

/* A C++ name as its source spells it, any other unchanged. Free the result. */
char *symbol__demangle(const char *name);
