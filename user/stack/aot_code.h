/* The managed code of a NativeAOT image, which lies in a library among native code. */
#pragma once

#include "base/elf_file.h"
#include "user/model/stack.h"
#include "user/stack/unwind_table.h"

struct aot_code;

/* Borrows @file. NULL if NativeAOT did not make it. */
struct aot_code *aot_code__new(struct elf_file *file);
void aot_code__free(struct aot_code *code);

/* Addresses are the file's own. @code may be NULL. */
bool aot_code__holds(const struct aot_code *code, uint64_t address);

struct aot_function {
	uint64_t method; /* where it starts */
	bool is_funclet; /* a catch, filter or finally block of that method */
};

struct aot_function aot_code__function(const struct aot_code *code,
				       const struct unwind_table *table, uint64_t address);

/* Each returns a reference. The first asks the image's own tables, and may give NULL. */
const struct frame *aot_code__frame(struct aot_code *code, uint64_t method);
const struct frame *aot_code__symbol_frame(struct aot_code *code, const char *symbol);
