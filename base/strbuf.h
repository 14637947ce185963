/* Builds a string in a fixed buffer, and drops what does not fit. A NULL one drops everything. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "base/util.h"

struct strbuf {
	char *text;
	size_t size, length;
};

/* @size is at least 1. */
static inline struct strbuf strbuf__over(char *text, size_t size)
{
	text[0] = '\0';
	return (struct strbuf){ .text = text, .size = size };
}

static inline bool strbuf__is_full(const struct strbuf *out)
{
	return out->length + 1 == out->size;
}

static inline void strbuf__add_bytes(struct strbuf *out, const char *text, size_t length)
{
	if (!out)
		return;
	length = MIN(length, out->size - 1 - out->length);
	memcpy(out->text + out->length, text, length);
	out->length += length;
	out->text[out->length] = '\0';
}

static inline void strbuf__add(struct strbuf *out, const char *text)
{
	if (out)
		strbuf__add_bytes(out, text, strnlen(text, out->size));
}

static inline void strbuf__add_number(struct strbuf *out, uint32_t number)
{
	char digits[12];

	snprintf(digits, sizeof(digits), "%u", number);
	strbuf__add(out, digits);
}
