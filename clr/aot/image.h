/* The tables that the NativeAOT compiler leaves in an image for stack traces and reflection. */
#pragma once

#include "base/elf_file.h"

#define AOT_CODE_SECTION "__managedcode"

enum aot_table {
	AOT_METADATA,
	AOT_STACK_TRACES, /* the methods that reflection cannot call */
	AOT_INVOKES,	  /* those that it can */
	AOT_TYPES,
	AOT_REFERENCES, /* the addresses that the last two mention by index */
	AOT_TABLE_COUNT,
};

struct aot_image {
	const struct memory *file;  /* by its own addresses */
	uint64_t modules;	    /* the address of the section __modules */
	uint64_t stubs, stubs_size; /* __unbox */
	struct cursor relocations;  /* .rela.dyn */
};

/* The version of .NET that compiled it: 8, 9 or 10, or 0 for one whose tables are not known. */
int aot_image__version(const struct aot_image *image);

/* A copy, which is empty if there is no such table. Free its bytes. */
struct elf_section aot_image__table(const struct aot_image *image, enum aot_table table);

/* Borrows @elf. Of a file that NativeAOT did not make, it gives an image of version 0. */
struct aot_image aot_image__of(struct elf_file *elf);
