/*
 * What the functions of a stripped runtime are for. Each answer rests on a table or on code in the
 * file itself, and a function on which they disagree gets none.
 */
#pragma once

#include "base/elf_file.h"
#include "user/stack/runtime/findings.h"

struct runtime_names;

bool runtime_names__apply_to(const struct elf_file *file);
/* Reads all of the file's code, in some tens of milliseconds, and keeps nothing of @file. */
struct runtime_names *runtime_names__read(struct elf_file *file);
/* Accepts NULL. */
void runtime_names__free(struct runtime_names *names);

/* For the function of @size bytes at @start. Its text is NULL if nothing is known. */
struct runtime_name runtime_names__find(const struct runtime_names *names,
					const struct elf_file *file, uint64_t start, uint64_t size);

/* For the runtime's code that the managed @method calls, where the method exists to do that. */
const char *runtime_work__of_caller(const char *method);
