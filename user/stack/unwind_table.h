/* The .eh_frame of one ELF file. Addresses are the file's own. */
#pragma once

#include "base/elf_file.h"
#include "user/stack/rule.h"

struct unwind_table;

/* Borrows @file. Never fails: a file without a usable table has no rules. */
struct unwind_table *unwind_table__new(struct elf_file *file);
void unwind_table__free(struct unwind_table *table);

/* Takes microseconds, so keep the result. RULE_UNKNOWN where the table is silent or too exotic. */
struct unwind_rule unwind_table__rule(const struct unwind_table *table, uint64_t address);

/* The start of the last function that begins at or before @address, else @address itself. */
uint64_t unwind_table__function(const struct unwind_table *table, uint64_t address);
/* The size of that function, or 0 if it ends before @address. */
uint64_t unwind_table__function_size(const struct unwind_table *table, uint64_t address);
/* The address of what its compiler keeps for it to handle exceptions by, or 0. */
uint64_t unwind_table__language_data(const struct unwind_table *table, uint64_t address);
