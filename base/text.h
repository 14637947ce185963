/* Text that came from a target: decoding it, and keeping it from acting on a terminal. */
#pragma once

#include <stdio.h>

#include "base/util.h"

#define TEXT_REPLACEMENT 0xfffd

/* Reads one character and advances *text. Invalid UTF-8 gives TEXT_REPLACEMENT; the end, 0. */
uint32_t text__next(const char **text);

#define TEXT_UTF8_SIZE_LIMIT 4 /* of one character */

/* Writes one character as UTF-8, without a terminator, and returns its length. */
size_t text__encode(char out[TEXT_UTF8_SIZE_LIMIT], uint32_t character);

/* Control characters, and those that reorder or break a line. */
bool text__is_unsafe(uint32_t character);

/* Converts up to @units UTF-16LE units, or up to a NUL. Cuts at a character. Returns the length. */
size_t text__from_utf16(char *out, size_t size, const void *utf16, size_t units);

/* Copies @text (NULL is empty) with unsafe characters spelled as escapes. Returns @out. */
char *text__printable(char *out, size_t size, const char *text);

/* Prints all of @text in its printable form. */
void text__print(FILE *out, const char *text);

/* Prints it left-aligned in exactly @width characters, ending in "~" if it was cut. */
void text__print_column(FILE *out, const char *text, int width);

static inline bool text__starts_with(const char *text, const char *prefix)
{
	return __builtin_strncmp(text, prefix, __builtin_strlen(prefix)) == 0;
}

bool text__ends_with(const char *text, const char *suffix);

/* What follows the last / or \, since a path may be from Windows. */
const char *text__file_name(const char *path);

/* Either may be NULL. */
bool text__equal(const char *a, const char *b);

#define GUID_TEXT_SIZE 37

struct cursor;

/* Reads a GUID as .NET lays it out. Returns @out. */
char *text__guid(char out[GUID_TEXT_SIZE], struct cursor *guid);
