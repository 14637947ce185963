#include "eventpipe/event_type.h"

#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "base/providers.h"
#include "base/text.h"
#include "base/units.h"

#define FIELD_LIMIT 512
#define DEPTH_LIMIT 8
#define NAME_LIMIT 256
#define VALUE_LIMIT 100000 /* in one payload: an array of empty objects takes no bytes */
#define TAG_PARAMETERS_V2 2
#define FILETIME_OF_1970 116444736000000000LL

enum type_code {
	CODE_OBJECT = 1,
	CODE_BOOLEAN = 3,
	CODE_CHAR,
	CODE_SBYTE,
	CODE_BYTE,
	CODE_INT16,
	CODE_UINT16,
	CODE_INT32,
	CODE_UINT32,
	CODE_INT64,
	CODE_UINT64,
	CODE_SINGLE,
	CODE_DOUBLE,
	CODE_DATE_TIME = 16,
	CODE_GUID,
	CODE_STRING,
	CODE_ARRAY,
};

/* The runtime's events come with no description. These are the thread pool's, from ClrEtwAll.man.
 */
/* clang-format off */
#define WORKERS { "ActiveWorkerThreadCount", CODE_UINT32 }, { "RetiredWorkerThreadCount", CODE_UINT32 }
static const struct {
	uint32_t id;
	const char *name;
	struct { const char *name; enum type_code code; } fields[5];
} pool_events[] = {
	{ 50, "ThreadPoolWorkerThreadStart", { WORKERS } },
	{ 51, "ThreadPoolWorkerThreadStop", { WORKERS } },
	{ 54, "ThreadPoolWorkerThreadAdjustmentSample", { { "Throughput", CODE_DOUBLE } } },
	{ 55, "ThreadPoolWorkerThreadAdjustmentAdjustment",
	  { { "AverageThroughput", CODE_DOUBLE }, { "NewWorkerThreadCount", CODE_UINT32 }, { "Reason", CODE_UINT32 } } },
	{ 57, "ThreadPoolWorkerThreadWait", { WORKERS } },
	{ 59, "ThreadPoolMinMaxThreads",
	  { { "MinWorkerThreads", CODE_UINT16 }, { "MaxWorkerThreads", CODE_UINT16 },
	    { "MinIOCompletionThreads", CODE_UINT16 }, { "MaxIOCompletionThreads", CODE_UINT16 } } },
};
/* clang-format on */

/* UTF-16 up to a NUL, cut to @limit bytes. To be freed. */
static char *read_text(struct cursor *cursor, size_t limit)
{
	const uint8_t *units = cursor->data + cursor->at;
	size_t count = 0, size;
	char *text;

	while (cursor__u16(cursor))
		count++;
	size = MIN(3 * count, limit) + 1;
	text = xcalloc(size, 1);
	text__from_utf16(text, size, units, count);
	return text;
}

static void read_fields(struct event_type *type, struct cursor *cursor, bool is_v2, int depth);

/* Reads a type code and what belongs to it, and returns the new field's index. */
static size_t read_shape(struct event_type *type, struct cursor *cursor, bool is_v2, int depth)
{
	size_t index = type->fields.count;
	uint32_t code = cursor__u32(cursor);

	vec__push(&type->fields, (struct event_field){ .code = code });
	cursor->failed |= depth > DEPTH_LIMIT || index >= FIELD_LIMIT;
	if (code == CODE_OBJECT)
		read_fields(type, cursor, is_v2, depth + 1);
	else if (code == CODE_ARRAY && !cursor->failed)
		read_shape(type, cursor, is_v2, depth + 1);
	type->fields.items[index].descendants = (uint32_t)(type->fields.count - index - 1);
	return index;
}

/* Version 2, which can describe arrays, puts a size and the name first. */
static void read_fields(struct event_type *type, struct cursor *cursor, bool is_v2, int depth)
{
	for (uint32_t left = cursor__u32(cursor); left && !cursor->failed; left--) {
		char *name = NULL;
		size_t index;

		if (is_v2) {
			cursor__u32(cursor);
			name = read_text(cursor, NAME_LIMIT);
		}
		index = read_shape(type, cursor, is_v2, depth);
		type->fields.items[index].name = name ?: read_text(cursor, NAME_LIMIT);
	}
}

static void drop_fields(struct event_type *type)
{
	vec_for_each(field, &type->fields)
		free(field->name);
	vec__free(&type->fields);
}

static void describe_pool_event(struct event_type *type, uint32_t id)
{
	drop_fields(type);
	free(type->name);
	type->name = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(pool_events); i++) {
		if (pool_events[i].id != id)
			continue;
		type->name = xstrdup(pool_events[i].name);
		for (typeof(*pool_events[i].fields) *field = pool_events[i].fields; field->name;
		     field++)
			vec__push(&type->fields,
				  (struct event_field){ xstrdup(field->name), field->code });
		vec__push(&type->fields,
			  (struct event_field){ xstrdup("ClrInstanceID"), CODE_UINT16 });
	}
}

bool event_type__read(struct event_type *type, struct cursor metadata)
{
	uint32_t id;

	*type = (struct event_type){ read_text(&metadata, NAME_LIMIT) };
	id = cursor__u32(&metadata);
	type->name = read_text(&metadata, NAME_LIMIT);
	cursor__take(&metadata, 16); /* keywords, version and level */
	if (cursor__left(&metadata))
		read_fields(type, &metadata, false, 0);
	while (cursor__left(&metadata) && !metadata.failed) {
		uint32_t size = cursor__u32(&metadata);
		uint8_t kind = cursor__u8(&metadata);
		struct cursor tag = cursor__slice(&metadata, metadata.at, size);

		cursor__take(&metadata, size);
		if (kind != TAG_PARAMETERS_V2)
			continue;
		drop_fields(type);
		read_fields(type, &tag, true, 0);
		metadata.failed |= tag.failed;
	}
	if (text__equal(type->provider, RUNTIME_PROVIDER))
		describe_pool_event(type, id);
	return !metadata.failed;
}

void event_type__free(struct event_type *type)
{
	drop_fields(type);
	free(type->provider);
	free(type->name);
}

struct decoder {
	struct cursor payload;
	struct json json;
	size_t boolean_size;
	bool no_text;
	size_t values;
};

static void write_integer(struct decoder *decoder, const char *key, enum type_code code)
{
	size_t size = 1u << (code - CODE_SBYTE) / 2, unused_bits = 64 - 8 * size;
	uint64_t value = cursor__uint(&decoder->payload, size);
	char digits[24];

	if ((code - CODE_SBYTE) % 2)
		snprintf(digits, sizeof(digits), "%" PRIu64, value);
	else
		snprintf(digits, sizeof(digits), "%" PRId64,
			 (int64_t)(value << unused_bits) >> unused_bits);
	json__raw(&decoder->json, key, digits);
}

/* With the fewest digits that give the same number back. */
static void write_real(struct decoder *decoder, const char *key, bool is_single)
{
	union {
		uint64_t bits;
		float single;
		double value;
	} real = { cursor__uint(&decoder->payload, is_single ? 4 : 8) };
	double value = is_single ? real.single : real.value;

	json__raw(&decoder->json, key, isfinite(value) ? units__real(value, is_single).text : NULL);
}

static void write_time(struct decoder *decoder, const char *key)
{
	uint64_t ticks = cursor__u64(&decoder->payload) - FILETIME_OF_1970;

	json__string(&decoder->json, key,
		     ticks < INT64_MAX / 100 ? units__rfc3339((int64_t)ticks * 100).text : NULL);
}

static void write_members(struct decoder *decoder, const struct event_field *first, size_t count);

static void write_value(struct decoder *decoder, const char *key, const struct event_field *field)
{
	struct cursor *payload = &decoder->payload;
	struct json *json = &decoder->json;
	char *text;

	payload->failed |= ++decoder->values > VALUE_LIMIT;
	switch (field->code) {
	case CODE_OBJECT:
		json__begin_object(json, key);
		write_members(decoder, field + 1, field->descendants);
		json__end_object(json);
		break;
	case CODE_ARRAY:
		json__begin_array(json, key);
		for (uint16_t left = cursor__u16(payload); left && !payload->failed; left--)
			write_value(decoder, NULL, field + 1);
		json__end_array(json);
		break;
	case CODE_BOOLEAN:
		json__bool(json, key, cursor__uint(payload, decoder->boolean_size));
		break;
	case CODE_CHAR:
		text = (char[8]){ 0 };
		text__from_utf16(text, 8, &(uint16_t){ cursor__u16(payload) }, 1);
		json__string(json, key, decoder->no_text ? NULL : text);
		break;
	case CODE_SBYTE ... CODE_UINT64:
		write_integer(decoder, key, field->code);
		break;
	case CODE_SINGLE:
	case CODE_DOUBLE:
		write_real(decoder, key, field->code == CODE_SINGLE);
		break;
	case CODE_DATE_TIME:
		write_time(decoder, key);
		break;
	case CODE_GUID:
		json__string(json, key, text__guid((char[GUID_TEXT_SIZE]){ 0 }, payload));
		break;
	case CODE_STRING:
		text = read_text(payload, SIZE_MAX / 2);
		json__string(json, key, decoder->no_text ? NULL : text);
		free(text);
		break;
	default:
		payload->failed = true;
	}
}

/* An event that was written as one object has it as its only field, without a name. */
static void write_members(struct decoder *decoder, const struct event_field *first, size_t count)
{
	for (size_t i = 0; i < count && !decoder->payload.failed; i += first[i].descendants + 1) {
		if (first[i].code == CODE_OBJECT && !*first[i].name)
			write_members(decoder, &first[i + 1], first[i].descendants);
		else
			write_value(decoder, first[i].name, &first[i]);
		decoder->payload.failed |= ++decoder->values > VALUE_LIMIT;
	}
}

char *event_type__decode(const struct event_type *type, struct cursor payload, bool no_text)
{
	/* Nothing says whether the source describes itself, and so writes a Boolean as one byte. */
	static const size_t boolean_sizes[] = { 4, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(boolean_sizes); i++) {
		char *text = NULL;
		size_t size;
		struct decoder decoder = {
			payload, { open_memstream(&text, &size) }, boolean_sizes[i], no_text
		};

		if (!decoder.json.out)
			return NULL;
		json__begin_object(&decoder.json, NULL);
		write_members(&decoder, type->fields.items, type->fields.count);
		json__end_object(&decoder.json);
		fclose(decoder.json.out);
		if (!decoder.payload.failed && !cursor__left(&decoder.payload))
			return text;
		free(text);
	}
	return NULL;
}
