#include "user/export/nettrace_file.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "eventpipe/format.h"

#define BLOCK_VERSION 2
#define BLOCK_SIZE (100 << 10)
#define BLOCK_HEADER_SIZE 20
#define USUAL_HEADER_SIZE 16
#define TYPE_CODE_STRING 18
/* Every event is said to come from this thread, so that one series of numbers does for all. */
#define CAPTURE_THREAD 1

struct writer {
	FILE *out;
	uint64_t offset;
	byte_vec pending;
};

void nettrace_file__add(struct nettrace_file *file, struct nettrace_event event)
{
	event.time = MAX(event.time, file->start);
	event.payload_at = file->payloads_used;
	event.payload_size = (uint32_t)(file->payloads.count - file->payloads_used);
	event.order = file->events.count;
	file->payloads_used = file->payloads.count;
	vec__push(&file->events, event);
}

uint32_t nettrace_file__add_stack(struct nettrace_file *file, const uint64_t *addresses,
				  size_t depth)
{
	byte_vec__number(&file->stacks, depth * sizeof(*addresses), 4);
	byte_vec__add(&file->stacks, addresses, depth * sizeof(*addresses));
	return ++file->stack_count;
}

static int by_time(const void *left, const void *right)
{
	const struct nettrace_event *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

void nettrace_file__sort(struct nettrace_file *file)
{
	vec__sort(&file->events, by_time);
}

static void put(struct writer *writer, const void *data, size_t size)
{
	writer->offset += size ? fwrite(data, 1, size, writer->out) : 0;
}

static void put_number(struct writer *writer, uint64_t value, size_t size)
{
	put(writer, &value, size);
}

static void put_name(struct writer *writer, const char *name)
{
	put_number(writer, strlen(name), 4);
	put(writer, name, strlen(name));
}

static void begin_object(struct writer *writer, const char *type, uint32_t version)
{
	put(writer, (uint8_t[]){ TAG_BEGIN, TAG_BEGIN, TAG_NULL }, 3);
	put_number(writer, version, 4);
	put_number(writer, version, 4);
	put_name(writer, type);
	put_number(writer, TAG_END, 1);
}

/* Writes what is pending. */
static void put_block(struct writer *writer, const char *type)
{
	begin_object(writer, type, BLOCK_VERSION);
	put_number(writer, writer->pending.count, 4);
	put_number(writer, 0, -writer->offset % 4);
	put(writer, writer->pending.items, writer->pending.count);
	put_number(writer, TAG_END, 1);
	writer->pending.count = 0;
}

/* A timestamp counts nanoseconds from the start's whole millisecond. */
static int64_t timestamp(const struct nettrace_file *file, int64_t time)
{
	return time - (file->start - file->start % NS_PER_MS);
}

static void put_trace(struct writer *writer, const struct nettrace_file *file)
{
	struct tm utc = { 0 };

	gmtime_r(&(time_t){ file->start / NS_PER_SEC }, &utc);
	begin_object(writer, "Trace", NETTRACE_VERSION);
	put(writer,
	    (uint16_t[]){ utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_wday, utc.tm_mday, utc.tm_hour,
			  utc.tm_min, utc.tm_sec, file->start % NS_PER_SEC / NS_PER_MS },
	    8 * sizeof(uint16_t));
	put_number(writer, 0, 8);
	put_number(writer, NS_PER_SEC, 8);
	put_number(writer, sizeof(uint64_t), 4);
	put_number(writer, file->pid, 4);
	put_number(writer, MAX(file->cpus, 1), 4);
	put_number(writer, file->sample_interval_ns, 4);
	put_number(writer, TAG_END, 1);
}

static void begin_block(byte_vec *block, int64_t earliest, int64_t latest)
{
	byte_vec__number(block, BLOCK_HEADER_SIZE, 2);
	byte_vec__number(block, HEADERS_COMPRESSED, 2);
	byte_vec__number(block, earliest, 8);
	byte_vec__number(block, latest, 8);
}

/* @event has its metadata's id for a type, and the time since the block's previous event. */
static void append_event(byte_vec *block, struct nettrace_event event, size_t events_before,
			 const uint8_t *payloads)
{
	bool is_first = block->count == BLOCK_HEADER_SIZE;

	vec__push(block, HAS_METADATA | HAS_THREAD | HAS_STACK | IS_SORTED | HAS_SIZE |
				 (is_first ? HAS_SEQUENCE : 0));
	byte_vec__uleb128(block, event.type);
	if (is_first) {
		byte_vec__uleb128(block, events_before);
		byte_vec__uleb128(block, CAPTURE_THREAD);
		byte_vec__uleb128(block, 0); /* the processor */
	}
	byte_vec__uleb128(block, event.tid);
	byte_vec__uleb128(block, event.stack);
	byte_vec__uleb128(block, event.time);
	byte_vec__uleb128(block, event.payload_size);
	byte_vec__add(block, payloads + event.payload_at, event.payload_size);
}

static void put_metadata(struct writer *writer, const struct nettrace_file *file)
{
	byte_vec payload = { 0 };

	begin_block(&writer->pending, 0, 0);
	for (size_t i = 0; i < file->type_count; i++, payload.count = 0) {
		const struct nettrace_type *type = &file->types[i];

		byte_vec__number(&payload, i + 1, 4);
		byte_vec__utf16(&payload, type->provider, SIZE_MAX);
		byte_vec__number(&payload, type->id, 4);
		byte_vec__utf16(&payload, type->name, SIZE_MAX);
		byte_vec__number(&payload, type->keywords, 8);
		byte_vec__number(&payload, type->version, 4);
		byte_vec__number(&payload, type->level, 4);
		byte_vec__number(&payload, type->text_field != NULL, 4);
		if (type->text_field) {
			byte_vec__number(&payload, TYPE_CODE_STRING, 4);
			byte_vec__utf16(&payload, type->text_field, SIZE_MAX);
		}
		append_event(&writer->pending,
			     (struct nettrace_event){ .payload_size = (uint32_t)payload.count }, 0,
			     payload.items);
	}
	put_block(writer, "MetadataBlock");
	vec__free(&payload);
}

static void put_stacks(struct writer *writer, const struct nettrace_file *file)
{
	uint32_t first = 1;

	for (size_t from = 0, to = 0; from < file->stacks.count; from = to) {
		uint32_t count = 0, size;

		for (; to < file->stacks.count && to - from < BLOCK_SIZE; count++) {
			memcpy(&size, file->stacks.items + to, sizeof(size));
			to += sizeof(size) + size;
		}
		byte_vec__number(&writer->pending, first, 4);
		byte_vec__number(&writer->pending, count, 4);
		byte_vec__add(&writer->pending, file->stacks.items + from, to - from);
		put_block(writer, "StackBlock");
		first += count;
	}
}

static void put_events(struct writer *writer, const struct nettrace_file *file)
{
	const struct nettrace_event *events = file->events.items;

	for (size_t from = 0, to = 0; from < file->events.count; from = to) {
		for (size_t size = 0; to < file->events.count && size < BLOCK_SIZE; to++)
			size += USUAL_HEADER_SIZE + events[to].payload_size;
		begin_block(&writer->pending, timestamp(file, events[from].time),
			    timestamp(file, events[to - 1].time));
		for (size_t i = from; i < to; i++) {
			struct nettrace_event event = events[i];

			event.time = i == from ? timestamp(file, event.time)
					       : event.time - events[i - 1].time;
			event.type++;
			append_event(&writer->pending, event, i, file->payloads.items);
		}
		put_block(writer, "EventBlock");
	}
}

void nettrace_file__write(const struct nettrace_file *file, FILE *out)
{
	struct writer writer = { out };

	put(&writer, NETTRACE_MAGIC, NETTRACE_MAGIC_SIZE);
	put_trace(&writer, file);
	put_metadata(&writer, file);
	put_stacks(&writer, file);
	put_events(&writer, file);
	put_number(&writer, TAG_NULL, 1);
	vec__free(&writer.pending);
}

void nettrace_file__free(struct nettrace_file *file)
{
	vec__free(&file->events);
	vec__free(&file->payloads);
	vec__free(&file->stacks);
}
