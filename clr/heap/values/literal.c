#include "clr/heap/values/literal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "clr/heap/object.h"

#define ESCAPE_SIZE 6
#define ENUM_MEMBER_LIMIT 65536
#define DECIMAL_SCALE_LIMIT 28
#define TICKS_PER_SECOND 10000000
#define TICKS_MASK (UINT64_MAX >> 2)
#define LAST_TICK 3155378975999999999ULL
#define SECONDS_BEFORE_1970 62135596800LL

char *literal__string(const uint16_t *units, size_t count)
{
	static const char short_forms[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'
	};
	char *text = xcalloc(count * ESCAPE_SIZE + 1, 1), *out = text;

	for (size_t i = 0; i < count; i++) {
		uint32_t character = units[i];

		if (character >> 10 == 0xd800 >> 10 && i + 1 < count &&
		    units[i + 1] >> 10 == 0xdc00 >> 10)
			character = 0x10000 + ((character & 0x3ff) << 10) + (units[++i] & 0x3ff);
		if (character < sizeof(short_forms) && short_forms[character])
			out += sprintf(out, "\\%c", short_forms[character]);
		else if (text__is_unsafe(character) || character >> 11 == 0xd800 >> 11)
			out += sprintf(out, "\\u%04x", (uint16_t)character);
		else
			out += text__encode(out, character);
	}
	return text;
}

static char *real(double value, bool is_single)
{
	if (!isfinite(value))
		return xstrdup(isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
	return xstrdup(units__real(value, is_single).text);
}

char *literal__number(enum element_type element, int64_t value)
{
	union {
		int64_t integer;
		float single;
		double real;
	} bits = { value };

	switch (element) {
	case ELEMENT_R4:
		return real(bits.single, true);
	case ELEMENT_R8:
		return real(bits.real, false);
	case ELEMENT_U8:
	case ELEMENT_UINTPTR:
		return xasprintf("%" PRIu64, (uint64_t)value);
	case ELEMENT_POINTER:
	case ELEMENT_FUNCTION_POINTER:
		return xasprintf("0x%" PRIx64, (uint64_t)value);
	default:
		return xasprintf("%" PRId64, value);
	}
}

/* The greatest member that has only bits of @wanted, or 0. Its own are left in @bits. */
static uint32_t greatest_member(const struct metadata *metadata, uint32_t type_row, size_t size,
				uint64_t wanted, uint64_t *bits)
{
	uint32_t first = metadata__first_field(metadata, type_row), found = 0;
	uint32_t end = metadata__first_field(metadata, type_row + 1);

	for (uint32_t row = first; row < end && row - first < ENUM_MEMBER_LIMIT; row++) {
		struct cursor constant = metadata__constant(metadata, row);
		uint64_t member = cursor__uint(&constant, size);

		if (!constant.failed && !(member & ~wanted) && (!found || member > *bits)) {
			found = row;
			*bits = member;
		}
	}
	return found;
}

char *literal__enum(const struct metadata *metadata, uint32_t type_row, enum element_type element,
		    int64_t value)
{
	size_t size = element_type__size(element);
	uint64_t left = size < 8 ? value & ((1ULL << 8 * size) - 1) : (uint64_t)value, bits = 0;
	bool is_flags = metadata__type_has_attribute(metadata, type_row, "System.FlagsAttribute");
	char *names = NULL;

	do {
		uint32_t row = greatest_member(metadata, type_row, size, left, &bits);
		char *later = names;

		if (!row || (bits != left && (!bits || !is_flags))) {
			free(names);
			return literal__number(element, value);
		}
		names = xasprintf("%s%s%s", metadata__field(metadata, row).name, later ? " | " : "",
				  later ?: "");
		free(later);
		left &= ~bits;
	} while (left);
	return names;
}

char *literal__decimal(struct cursor bytes)
{
	uint32_t flags = cursor__u32(&bytes), high = cursor__u32(&bytes);
	unsigned __int128 digits = (unsigned __int128)high << 64 | cursor__u64(&bytes);
	int scale = (uint8_t)(flags >> 16);
	char text[DECIMAL_SCALE_LIMIT + 8] = "", *out = text + sizeof(text) - 1;
	bool is_negative = flags >> 31 && digits;

	if (bytes.failed || scale > DECIMAL_SCALE_LIMIT)
		return NULL;
	for (int written = 0; digits || written <= scale; written++, digits /= 10) {
		if (written && written == scale)
			*--out = '.';
		*--out = (char)('0' + digits % 10);
	}
	return xasprintf("%s%s", is_negative ? "-" : "", out);
}

static const char *fraction(char text[9], uint64_t ticks)
{
	snprintf(text, 9, ".%07u", (unsigned int)(ticks % TICKS_PER_SECOND));
	return ticks % TICKS_PER_SECOND ? text : "";
}

char *literal__date_time(struct cursor bytes)
{
	static const char *const kinds[] = { "", "Z", " local", " local" };
	uint64_t data = cursor__u64(&bytes), ticks = data & TICKS_MASK;
	time_t seconds = (time_t)(ticks / TICKS_PER_SECOND) - SECONDS_BEFORE_1970;
	struct tm date;
	char text[9];

	if (bytes.failed || ticks > LAST_TICK || !gmtime_r(&seconds, &date))
		return NULL;
	return xasprintf("%04d-%02d-%02dT%02d:%02d:%02d%s%s", date.tm_year + 1900, date.tm_mon + 1,
			 date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec,
			 fraction(text, ticks), kinds[data >> 62]);
}

char *literal__time_span(struct cursor bytes)
{
	uint64_t data = cursor__u64(&bytes), ticks = data >> 63 ? -data : data;
	uint64_t seconds = ticks / TICKS_PER_SECOND;
	char days[24] = "", text[9];

	if (bytes.failed)
		return NULL;
	if (seconds >= 86400)
		snprintf(days, sizeof(days), "%" PRIu64 ".", seconds / 86400);
	return xasprintf("%s%s%02d:%02d:%02d%s", data >> 63 ? "-" : "", days,
			 (int)(seconds / 3600 % 24), (int)(seconds / 60 % 60), (int)(seconds % 60),
			 fraction(text, ticks));
}

char *literal__guid(struct cursor bytes)
{
	char text[GUID_TEXT_SIZE];

	text__guid(text, &bytes);
	return bytes.failed ? NULL : xstrdup(text);
}
