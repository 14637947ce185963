/* Building binary data, in little-endian order. All zeroes is an empty one. */
#pragma once

#include "base/vec.h"

typedef VEC(uint8_t) byte_vec;

void byte_vec__add(byte_vec *bytes, const void *data, size_t size);
/* Past its eighth byte, a number is zeroes. */
void byte_vec__number(byte_vec *bytes, uint64_t value, size_t size);
void byte_vec__uleb128(byte_vec *bytes, uint64_t value);
/* UTF-16 with a NUL, from the first @length bytes of @text at most. NULL is empty. */
void byte_vec__utf16(byte_vec *bytes, const char *text, size_t length);
