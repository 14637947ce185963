#include "base/bytes.h"

#include <string.h>

#include "base/text.h"

void byte_vec__add(byte_vec *bytes, const void *data, size_t size)
{
	if (!size)
		return;
	if (bytes->capacity - bytes->count < size) {
		bytes->capacity = 2 * (bytes->count + size);
		bytes->items = xreallocarray(bytes->items, bytes->capacity, 1);
	}
	memcpy(bytes->items + bytes->count, data, size);
	bytes->count += size;
}

void byte_vec__number(byte_vec *bytes, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		vec__push(bytes, (uint8_t)value);
}

void byte_vec__uleb128(byte_vec *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec__push(bytes, (uint8_t)value | 0x80);
	vec__push(bytes, (uint8_t)value);
}

void byte_vec__utf16(byte_vec *bytes, const char *text, size_t length)
{
	for (const char *at = text; at && *at && (size_t)(at - text) < length;) {
		uint32_t character = text__next(&at);

		if (character > 0xffff) {
			byte_vec__number(bytes, 0xd800 | (character - 0x10000) >> 10, 2);
			character = 0xdc00 | (character & 0x3ff);
		}
		byte_vec__number(bytes, character, 2);
	}
	byte_vec__number(bytes, 0, 2);
}
