/* Names from the runtime's own tables, read from outside while it runs. */
#pragma once

#include "clr/code/code_ranges.h"
#include "clr/code/found_code.h"
#include "clr/code/method_desc.h"

struct runtime_tables {
	struct runtime_symbols symbols;
	struct runtime_layout layout;
	int state; /* the result of reading the layout */
	struct code_ranges ranges;
	struct method_descs descs;
};

enum tables_answer {
	TABLES_NOTHING, /* not managed code, or the tables cannot be read */
	TABLES_FOUND,
	TABLES_IMAGE, /* precompiled code: found->low is the base of its image */
};

void runtime_tables__init(struct runtime_tables *tables, const struct memory *memory,
			  struct runtime_symbols symbols);
void runtime_tables__free(struct runtime_tables *tables);

/* Returns 0, -EAGAIN while the runtime is starting, or -ENOTSUP if its layout is unknown. */
int runtime_tables__prepare(struct runtime_tables *tables);

/* The answer is from @ns or later. */
enum tables_answer runtime_tables__find(struct runtime_tables *tables, uint64_t address, int64_t ns,
					struct found_code *found);
