/*
 * Checked reads of little-endian bytes that cannot be trusted. A read past the end yields zero
 * and marks the cursor as failed for good, so a parser can read a whole record and check once.
 */
#pragma once

#include <string.h>

#include "base/util.h"

struct cursor {
	const uint8_t *data;
	size_t size;
	size_t at;
	bool failed;
};

static inline struct cursor cursor__over(const void *data, size_t size)
{
	return (struct cursor){ .data = data, .size = data ? size : 0 };
}

static inline size_t cursor__left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->at;
}

static inline void cursor__seek(struct cursor *cursor, uint64_t at)
{
	if (at > cursor->size)
		cursor->failed = true;
	else
		cursor->at = at;
}

/* The next @size bytes, or NULL. */
static inline const void *cursor__take(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || !cursor->data || size > cursor__left(cursor)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->data + cursor->at - size;
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor__uint(struct cursor *cursor, size_t size)
{
	const void *bytes = cursor__take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, MIN(size, sizeof(value)));
	return value;
}

static inline uint8_t cursor__u8(struct cursor *cursor)
{
	return cursor__uint(cursor, 1);
}

static inline uint16_t cursor__u16(struct cursor *cursor)
{
	return cursor__uint(cursor, 2);
}

static inline uint32_t cursor__u32(struct cursor *cursor)
{
	return cursor__uint(cursor, 4);
}

static inline uint64_t cursor__u64(struct cursor *cursor)
{
	return cursor__uint(cursor, 8);
}

/* Seven bits a byte, lowest first. Sets *@bits to how many there were. */
static inline uint64_t cursor__leb128(struct cursor *cursor, unsigned int *bits)
{
	uint64_t value = 0;

	for (*bits = 0; *bits < 64;) {
		uint8_t byte = cursor__u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << *bits;
		*bits += 7;
		if (!(byte & 0x80))
			return value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor__uleb128(struct cursor *cursor)
{
	unsigned int bits;

	return cursor__leb128(cursor, &bits);
}

static inline int64_t cursor__sleb128(struct cursor *cursor)
{
	unsigned int bits;
	uint64_t value = cursor__leb128(cursor, &bits);

	return (int64_t)(bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value);
}

/* A string that ends within the data, or NULL. */
static inline const char *cursor__string(struct cursor *cursor)
{
	size_t left = cursor__left(cursor);
	size_t length = left ? strnlen((const char *)cursor->data + cursor->at, left) : 0;

	return cursor__take(cursor, length + 1);
}

/* A new cursor over part of the data; a failed one if that part is out of bounds. */
static inline struct cursor cursor__slice(const struct cursor *cursor, uint64_t at, uint64_t size)
{
	if (cursor->failed || !cursor->data || at > cursor->size || size > cursor->size - at)
		return (struct cursor){ .failed = true };
	return cursor__over(cursor->data + at, size);
}
