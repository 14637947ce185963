#include "base/json.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

static void write_string(FILE *out, const char *text)
{
	uint32_t character;
	char bytes[TEXT_UTF8_SIZE_LIMIT];

	putc_unlocked('"', out);
	while ((character = text__next(&text))) {
		/* "</" and "<!" are what can end or confuse a script element. */
		bool opens_markup = character == '<' && (*text == '/' || *text == '!');

		if (character == '"' || character == '\\')
			fprintf(out, "\\%c", (char)character);
		else if (opens_markup || text__is_unsafe(character))
			fprintf(out, "\\u%04x", character);
		else if (character < 0x80)
			putc_unlocked((int)character, out);
		else
			fwrite_unlocked(bytes, 1, text__encode(bytes, character), out);
	}
	putc_unlocked('"', out);
}

static void begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	json->needs_comma = true;
	if (key) {
		write_string(json->out, key);
		putc_unlocked(':', json->out);
	}
}

void json__raw(struct json *json, const char *key, const char *encoded)
{
	begin_value(json, key);
	fputs_unlocked(encoded ?: "null", json->out);
}

void json__begin_object(struct json *json, const char *key)
{
	json__raw(json, key, "{");
	json->needs_comma = false;
}

void json__end_object(struct json *json)
{
	putc_unlocked('}', json->out);
	json->needs_comma = true;
}

void json__begin_array(struct json *json, const char *key)
{
	json__raw(json, key, "[");
	json->needs_comma = false;
}

void json__end_array(struct json *json)
{
	putc_unlocked(']', json->out);
	json->needs_comma = true;
}

void json__end_line(struct json *json)
{
	fputs_unlocked("}\n", json->out);
	json->needs_comma = false;
}

void json__null(struct json *json, const char *key)
{
	json__raw(json, key, NULL);
}

void json__bool(struct json *json, const char *key, bool value)
{
	json__raw(json, key, value ? "true" : "false");
}

void json__string(struct json *json, const char *key, const char *text)
{
	if (!text) {
		json__null(json, key);
		return;
	}
	begin_value(json, key);
	write_string(json->out, text);
}

void json__int(struct json *json, const char *key, int64_t value)
{
	begin_value(json, key);
	fprintf(json->out, "%" PRId64, value);
}

void json__fixed(struct json *json, const char *key, int64_t value, int decimals)
{
	uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value, scale = 1;

	for (int i = 0; i < decimals; i++)
		scale *= 10;
	begin_value(json, key);
	fprintf(json->out, "%s%" PRIu64 ".%0*" PRIu64, value < 0 ? "-" : "", magnitude / scale,
		decimals, magnitude % scale);
}

void json__double(struct json *json, const char *key, double value)
{
	if (!isfinite(value)) {
		json__null(json, key);
		return;
	}
	begin_value(json, key);
	fprintf(json->out, "%.9g", value);
}
