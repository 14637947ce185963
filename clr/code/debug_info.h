/* What the JIT records of each method that it compiles: which IL its machine code came from. */
#pragma once

#include "base/cursor.h"
#include "clr/metadata/metadata.h"

enum debug_encoding {
	DEBUG_NIBBLES, /* .NET 6 to 9 */
	DEBUG_PACKED,  /* .NET 10: entries of a fixed number of bits */
	DEBUG_CHUNKED, /* .NET 11: those with one bit more, and a header for all that is optional */
};

/* The IL that one stretch of machine code came from: usually a statement. */
struct il_range {
	uint32_t offset;
	uint32_t end; /* the next offset that has code of its own; UINT32_MAX for none */
};

/* A place in the IL of a method. */
struct il_position {
	const struct metadata *metadata; /* lent until the runtime is next read */
	uint64_t root;			 /* where the process has that metadata */
	uint32_t row;			 /* in TABLE_METHOD_DEF */
	struct il_range range;
};

/* So many bytes hold any header. */
#define DEBUG_HEADER_SIZE 48

/* Where the map of offsets lies, from the start of the header. */
struct debug_extent {
	uint64_t at;
	uint32_t size; /* 0 if there is none */
};

struct debug_extent debug_info__find_map(struct cursor header, enum debug_encoding encoding);

/*
 * Reads a map as the runtime's StackTrace does: a prologue counts as the first IL, and an epilogue
 * as the last. But for code that came from no IL this fails, where StackTrace gives the first.
 */
bool debug_info__look_up(struct cursor map, enum debug_encoding encoding, uint64_t native_offset,
			 struct il_range *range);
