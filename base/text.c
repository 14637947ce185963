#include "base/text.h"

#include <string.h>

#include "base/cursor.h"

#define SPELLING_SIZE 12

static bool is_surrogate(uint32_t character)
{
	return character >= 0xd800 && character <= 0xdfff;
}

uint32_t text__next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)*text;
	uint32_t character = bytes[0];
	int extra;

	if (!character)
		return 0;
	(*text)++;
	if (character < 0x80)
		return character;
	if (character < 0xc0 || character >= 0xf8)
		return TEXT_REPLACEMENT;

	extra = 1 + (character >= 0xe0) + (character >= 0xf0);
	character &= 0x3f >> extra;
	for (int i = 1; i <= extra; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return TEXT_REPLACEMENT;
		character = character << 6 | (bytes[i] & 0x3f);
		(*text)++;
	}
	if (character < smallest[extra] || character > 0x10ffff || is_surrogate(character))
		return TEXT_REPLACEMENT;
	return character;
}

size_t text__encode(char out[TEXT_UTF8_SIZE_LIMIT], uint32_t character)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	for (int i = extra; i > 0; i--, character >>= 6)
		out[i] = (char)(0x80 | (character & 0x3f));
	out[0] = (char)(lead[extra] | character);
	return extra + 1;
}

bool text__is_unsafe(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static uint32_t next_utf16(struct cursor *units)
{
	uint32_t first = cursor__u16(units), second;
	struct cursor ahead = *units;

	if (!is_surrogate(first))
		return first;
	second = cursor__u16(&ahead);
	if (first >= 0xdc00 || second < 0xdc00 || second > 0xdfff)
		return TEXT_REPLACEMENT;
	*units = ahead;
	return 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
}

size_t text__from_utf16(char *out, size_t size, const void *utf16, size_t units)
{
	struct cursor in = cursor__over(utf16, units * 2);
	uint32_t character;
	size_t length = 0;

	while ((character = next_utf16(&in))) {
		char bytes[TEXT_UTF8_SIZE_LIMIT];
		size_t count = text__encode(bytes, character);

		if (length + count >= size)
			break;
		memcpy(out + length, bytes, count);
		length += count;
	}
	out[length] = '\0';
	return length;
}

/* Spells one character for a terminal, and returns how many characters that took. */
static int spell(char out[SPELLING_SIZE], uint32_t character)
{
	static const char *const short_forms[] = { ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r" };

	if (!text__is_unsafe(character)) {
		out[text__encode(out, character)] = '\0';
		return 1;
	}
	if (character < ARRAY_SIZE(short_forms) && short_forms[character])
		return snprintf(out, SPELLING_SIZE, "%s", short_forms[character]);
	return snprintf(out, SPELLING_SIZE, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
}

char *text__printable(char *out, size_t size, const char *text)
{
	char spelling[SPELLING_SIZE];
	size_t length = 0;

	while (text && *text) {
		spell(spelling, text__next(&text));
		if (length + strlen(spelling) >= size)
			break;
		length = stpcpy(out + length, spelling) - out;
	}
	out[length] = '\0';
	return out;
}

void text__print(FILE *out, const char *text)
{
	char spelling[SPELLING_SIZE];

	while (text && *text) {
		spell(spelling, text__next(&text));
		fputs_unlocked(spelling, out);
	}
}

void text__print_column(FILE *out, const char *text, int width)
{
	char spelling[SPELLING_SIZE];

	while (text && *text && width > 0) {
		int needed = spell(spelling, text__next(&text));

		if (needed > width - (*text ? 1 : 0)) {
			fputc('~', out);
			width--;
			break;
		}
		fputs_unlocked(spelling, out);
		width -= needed;
	}
	fprintf(out, "%*s", width, "");
}

bool text__ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text__equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text__file_name(const char *path)
{
	const char *name = path;

	for (; *path; path++)
		if (*path == '/' || *path == '\\')
			name = path + 1;
	return name;
}

char *text__guid(char out[GUID_TEXT_SIZE], struct cursor *guid)
{
	uint32_t first = cursor__u32(guid);
	uint16_t second = cursor__u16(guid), third = cursor__u16(guid);
	unsigned long long rest = __builtin_bswap64(cursor__u64(guid));

	snprintf(out, GUID_TEXT_SIZE, "%08x-%04x-%04x-%04x-%012llx", first, second, third,
		 (uint16_t)(rest >> 48), rest << 16 >> 16);
	return out;
}
