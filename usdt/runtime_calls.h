/* The tables through which managed code calls the runtime. They name functions of a stripped file.
 */
#pragma once

#include "base/elf_file.h"

#define RUNTIME_CALL_NAME_SIZE 96

struct runtime_call {
	char name[RUNTIME_CALL_NAME_SIZE]; /* cut to fit */
	uint64_t entry;			   /* of its first pointer */
	uint64_t function;
	bool is_fcall; /* else a QCall */
};

/* Also visits what only looks like an entry, such as halves of two, so go by name and kind. */
void runtime_calls__each(struct elf_file *file,
			 void (*visit)(void *context, const struct runtime_call *call),
			 void *context);
