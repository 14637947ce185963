/* Where one runtime keeps what clrbpf reads. layout.def lists it all. */
#pragma once

#include "base/memory.h"
#include "clr/runtime_file.h"

#define CLR_OLDEST_VERSION 6
#define CLR_NEWEST_VERSION 11

/* A CoreCLR as one process has loaded it. */
struct clr_image {
	uint32_t version; /* the major one; 0 if its file does not say */
	uint64_t bias;
	struct runtime_symbols symbols;
};

/* Each part is read when first needed, so that one that is unknown spoils no other. */
enum layout_part {
	LAYOUT_TYPES = 1 << 0,	/* the names of types */
	LAYOUT_CODE = 1 << 1,	/* from an address to its method */
	LAYOUT_FIELDS = 1 << 2, /* fields and statics */
	LAYOUT_GC = 1 << 3,	/* the GC's heaps */
	LAYOUT_THREADS = 1 << 4,
	LAYOUT_LOADER = 1 << 5,	    /* the lists of assemblies and of their types */
	LAYOUT_LOCKS = 1 << 6,	    /* what threads are blocked on, and sync blocks */
	LAYOUT_EMITTED = 1 << 7,    /* the metadata of what Reflection.Emit makes */
	LAYOUT_DEBUG_INFO = 1 << 8, /* from machine code to IL */
};

/* Why something cannot be read, as a clause for the user: "its descriptor lacks Module.Base". */
struct clr_problem {
	char text[160];
};

/* Sets the text, and returns -ENOTSUP. */
PRINTF_LIKE(2, 3) int clr_problem__set(struct clr_problem *problem, const char *format, ...);

struct clr_layout {
	uint32_t version; /* past CLR_NEWEST_VERSION if the runtime does not say */
	uint32_t parts;	  /* those that have been read */

#define OFFSET(part, member, ...) uint64_t member;
#define NUMBER OFFSET
#define GLOBAL OFFSET
#include "clr/layout.def"
#undef OFFSET
#undef NUMBER
#undef GLOBAL
};

/* Adds @parts. Returns 0, -EAGAIN while the runtime starts or once it is gone, or -ENOTSUP. */
int clr_layout__read(struct clr_layout *layout, uint32_t parts, const struct memory *memory,
		     const struct clr_image *image, struct clr_problem *problem);
