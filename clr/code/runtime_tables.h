/* Names from the runtime's own tables, read from outside while it runs. */
#pragma once

#include "clr/code/code_ranges.h"
#include "clr/code/found_code.h"
#include "clr/modules.h"

enum tables_answer {
	TABLES_NOTHING, /* not managed code */
	TABLES_FOUND,
	TABLES_IMAGE, /* precompiled code: found->low is the base of its image */
};

struct runtime_tables {
	struct code_ranges ranges;
	struct clr_modules *modules; /* their layout has LAYOUT_CODE */
};

void runtime_tables__init(struct runtime_tables *tables, struct clr_modules *modules);
void runtime_tables__free(struct runtime_tables *tables);

/* The answer is from @ns or later. */
enum tables_answer runtime_tables__find(struct runtime_tables *tables, uint64_t address, int64_t ns,
					struct found_code *found);
