#include "eventpipe/stream.h"

#include "base/clock.h"
#include "eventpipe/format.h"

#define BLOCK_LIMIT (4u << 20) /* the runtime's are 100 KiB */
#define TYPE_NAME_LIMIT 32
#define TYPE_LIMIT 4096
#define THREAD_LIMIT 8192
#define TRACE_SIZE 48
#define GUID_SIZE 16

enum outcome {
	MALFORMED = -1,
	INCOMPLETE,
	DONE
};

struct event_header {
	uint32_t metadata, sequence, size;
	uint64_t capture_thread, thread, timestamp;
};

static bool read_header(struct cursor *block, struct event_header *header)
{
	uint8_t flags = cursor__u8(block);

	if (flags & HAS_METADATA)
		header->metadata = (uint32_t)cursor__uleb128(block);
	if (flags & HAS_SEQUENCE) {
		header->sequence += (uint32_t)cursor__uleb128(block);
		header->capture_thread = cursor__uleb128(block);
		cursor__uleb128(block); /* the processor */
	}
	header->sequence += header->metadata != 0;
	if (flags & HAS_THREAD)
		header->thread = cursor__uleb128(block);
	if (flags & HAS_STACK)
		cursor__uleb128(block);
	header->timestamp += cursor__uleb128(block);
	cursor__take(block, flags & HAS_ACTIVITY ? GUID_SIZE : 0);
	cursor__take(block, flags & HAS_RELATED_ACTIVITY ? GUID_SIZE : 0);
	if (flags & HAS_SIZE)
		header->size = (uint32_t)cursor__uleb128(block);
	return !block->failed;
}

/* Each thread numbers its events from 1, those that it drops too. @accounted_for have been seen. */
static void note_sequence(struct nettrace_stream *stream, uint64_t thread, uint32_t latest,
			  uint32_t accounted_for)
{
	struct thread_sequence *known = NULL;
	int32_t missing;

	vec_for_each(sequence, &stream->sequences)
		if (sequence->thread == thread)
			known = sequence;
	if (!known && stream->sequences.count == THREAD_LIMIT)
		return;
	if (!known) {
		vec__push(&stream->sequences, (struct thread_sequence){ thread });
		known = &stream->sequences.items[stream->sequences.count - 1];
	}
	missing = (int32_t)(latest - accounted_for - known->latest);
	stream->dropped += MAX(missing, 0);
	/* A sequence point gives only a lower bound, and a new thread can have an old one's id. */
	if (accounted_for || missing > 0)
		known->latest = latest;
}

static void add_type(struct nettrace_stream *stream, struct cursor metadata)
{
	struct described_type added = { cursor__u32(&metadata) };

	if (stream->types.count == TYPE_LIMIT)
		return;
	added.is_whole = event_type__read(&added.type, metadata);
	vec__push(&stream->types, added);
}

static void deliver(struct nettrace_stream *stream, const struct event_header *header,
		    struct cursor payload)
{
	struct stream_event event = {
		.tid = header->thread,
		.since_start_ns = (int64_t)(header->timestamp - (uint64_t)stream->start_ns),
		.payload = payload,
	};

	note_sequence(stream, header->capture_thread, header->sequence, 1);
	vec_for_each(known, &stream->types)
		if (known->id == header->metadata && known->is_whole)
			event.type = &known->type;
	stream->visit(stream->context, &event);
}

static bool read_events(struct nettrace_stream *stream, struct cursor block, bool are_metadata)
{
	uint16_t header_size = cursor__u16(&block), flags = cursor__u16(&block);
	struct event_header header = { 0 };

	cursor__seek(&block, header_size);
	if (!(flags & HEADERS_COMPRESSED))
		return false;
	while (cursor__left(&block) && read_header(&block, &header)) {
		struct cursor payload = cursor__slice(&block, block.at, header.size);

		cursor__take(&block, header.size);
		if (block.failed)
			break;
		if (are_metadata)
			add_type(stream, payload);
		else
			deliver(stream, &header, payload);
	}
	return !block.failed;
}

static bool read_sequence_point(struct nettrace_stream *stream, struct cursor block)
{
	cursor__u64(&block); /* its time */
	for (uint32_t left = cursor__u32(&block); left && !block.failed; left--) {
		uint64_t thread = cursor__u64(&block);

		note_sequence(stream, thread, cursor__u32(&block), 0);
	}
	return !block.failed;
}

static bool read_trace(struct nettrace_stream *stream, struct cursor trace)
{
	cursor__take(&trace, 16); /* the time of day */
	stream->start_ns = (int64_t)(cursor__u64(&trace) & INT64_MAX);
	return cursor__u64(&trace) == NS_PER_SEC;
}

static bool is_named(struct cursor name, const char *expected)
{
	return name.size == strlen(expected) && !memcmp(name.data, expected, name.size);
}

static bool read_body(struct nettrace_stream *stream, struct cursor name, uint32_t oldest_reader,
		      struct cursor body)
{
	if (is_named(name, "Trace"))
		return oldest_reader <= NETTRACE_VERSION && read_trace(stream, body);
	if (is_named(name, "MetadataBlock") || is_named(name, "EventBlock"))
		return read_events(stream, body, is_named(name, "MetadataBlock"));
	return !is_named(name, "SPBlock") || read_sequence_point(stream, body);
}

/* @input starts where the stream's offset does. */
static enum outcome read_object(struct nettrace_stream *stream, struct cursor *input)
{
	uint32_t oldest_reader, size = TRACE_SIZE, name_size;
	uint8_t tag = cursor__u8(input);
	struct cursor name, body;

	if (input->failed || tag != TAG_BEGIN) {
		stream->has_ended = tag == TAG_NULL;
		return input->failed ? INCOMPLETE : stream->has_ended ? DONE : MALFORMED;
	}
	cursor__take(input, 6); /* the two tags that begin its type, and its version */
	oldest_reader = cursor__u32(input);
	name_size = cursor__u32(input);
	name = cursor__slice(input, input->at, name_size);
	cursor__take(input, name_size + 1ULL);
	if (!input->failed && !is_named(name, "Trace")) {
		size = cursor__u32(input);
		cursor__take(input, -(stream->offset + input->at) % 4);
	}
	if (name_size > TYPE_NAME_LIMIT || size > BLOCK_LIMIT)
		return MALFORMED;
	body = cursor__slice(input, input->at, size);
	cursor__take(input, size);
	tag = cursor__u8(input);
	if (input->failed)
		return INCOMPLETE;
	return tag == TAG_END && read_body(stream, name, oldest_reader, body) ? DONE : MALFORMED;
}

ssize_t nettrace_stream__read(struct nettrace_stream *stream, const void *bytes, size_t size)
{
	enum outcome outcome = DONE;
	size_t used = 0;

	if (!stream->offset) {
		if (size < NETTRACE_MAGIC_SIZE)
			return 0;
		if (memcmp(bytes, NETTRACE_MAGIC, NETTRACE_MAGIC_SIZE) != 0)
			return -1;
		stream->offset = used = NETTRACE_MAGIC_SIZE;
	}
	while (outcome == DONE && !stream->has_ended) {
		struct cursor input = cursor__over((const uint8_t *)bytes + used, size - used);

		outcome = read_object(stream, &input);
		if (outcome == DONE) {
			used += input.at;
			stream->offset += input.at;
		}
	}
	return outcome == MALFORMED ? -1 : (ssize_t)used;
}

void nettrace_stream__free(struct nettrace_stream *stream)
{
	vec_for_each(known, &stream->types)
		event_type__free(&known->type);
	vec__free(&stream->types);
	vec__free(&stream->sequences);
}
