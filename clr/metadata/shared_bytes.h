/*
 * Bytes copied from a process, and what was parsed from them, kept once for all the processes
 * that have the same. Only equal bytes are shared, so no process can plant names in another.
 */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

#define SHARED_BYTES_LIMIT (64u << 20)

/* Returns one block from malloc, which may point into @bytes, or NULL if they make no sense. */
typedef void *(*shared_parse_fn)(struct cursor bytes);

struct shared_bytes {
	struct cursor bytes;
	void *parsed;

	shared_parse_fn parse;
	size_t references;
	struct shared_bytes *prev, *next;
};

/* A reference, or NULL if the bytes are unreadable, too many or refused. @parse may be NULL. */
struct shared_bytes *shared_bytes__read(const struct memory *memory, uint64_t address,
					uint64_t size, shared_parse_fn parse);
/* Accepts NULL. */
void shared_bytes__unref(struct shared_bytes *shared);
