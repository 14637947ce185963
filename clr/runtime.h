/*
 * One process's CoreCLR, read from outside while it runs. Everything that reads the runtime's
 * structures starts here, so each is found, checked and cached once.
 */
#pragma once

#include "clr/code/runtime_tables.h"
#include "clr/heap/gc_heap.h"
#include "clr/heap/types.h"

enum clr_part {
	CLR_CODE,	/* @code */
	CLR_HEAP,	/* @types and @gc */
	CLR_THREADS,	/* clr/threads.h */
	CLR_LOADER,	/* clr/heap/loader.h, which needs CLR_HEAP too */
	CLR_LOCKS,	/* clr/sync_table.h, and all of CLR_THREADS */
	CLR_DEBUG_INFO, /* clr/code/jitted_il.h, which needs CLR_CODE too */
	CLR_PART_COUNT,
};

struct clr_runtime {
	const struct memory *memory;
	struct clr_image image;
	struct clr_layout layout;
	struct clr_modules modules;

	/* Each can be used once clr_runtime__open() has succeeded for its part. */
	struct runtime_tables code;
	struct clr_types types;
	struct gc_heap gc;

	int states[CLR_PART_COUNT];
	struct clr_problem problems[CLR_PART_COUNT]; /* of a part that gave -ENOTSUP */
};

/* Borrows @memory, and reads nothing yet. */
struct clr_runtime *clr_runtime__new(const struct memory *memory, struct clr_image image);
void clr_runtime__free(struct clr_runtime *runtime);

/* False once the process has ended, or has become another program. */
bool clr_runtime__exists(const struct clr_runtime *runtime);

/* Returns 0, -EAGAIN while the runtime starts, -ESRCH if it went first, or for good -ENOTSUP. */
int clr_runtime__open(struct clr_runtime *runtime, enum clr_part part);
/* What such an error means, as a clause for the user. */
const char *clr_runtime__explain(const struct clr_runtime *runtime, enum clr_part part, int err);
