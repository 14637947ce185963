#include "clr/metadata/shared_bytes.h"

#include <stdlib.h>
#include <utlist.h>

#define TOTAL_LIMIT (512u << 20)

static struct shared_bytes *all;
static size_t total_size;

/* Compares in small pieces, so that bytes which are here already are never copied. */
static bool is_at(const struct shared_bytes *shared, const struct memory *memory, uint64_t address)
{
	uint8_t piece[32768];

	for (size_t at = 0, size; at < shared->bytes.size; at += size) {
		size = MIN(sizeof(piece), shared->bytes.size - at);
		if (!memory__read(memory, address + at, piece, size) ||
		    memcmp(piece, shared->bytes.data + at, size) != 0)
			return false;
	}
	return true;
}

struct shared_bytes *shared_bytes__read(const struct memory *memory, uint64_t address,
					uint64_t size, shared_parse_fn parse)
{
	struct shared_bytes *shared;
	uint8_t last;

	if (!size || size > SHARED_BYTES_LIMIT ||
	    !memory__read(memory, address + size - 1, &last, 1))
		return NULL;
	DL_FOREACH(all, shared) {
		if (shared->bytes.size == size && shared->parse == parse &&
		    is_at(shared, memory, address)) {
			shared->references++;
			return shared;
		}
	}
	if (total_size + size > TOTAL_LIMIT)
		return NULL;

	shared = xcalloc(1, sizeof(*shared) + size);
	shared->bytes = cursor__over(shared + 1, size);
	if (!memory__read(memory, address, shared + 1, size) ||
	    (parse && !(shared->parsed = parse(shared->bytes)))) {
		free(shared);
		return NULL;
	}
	shared->parse = parse;
	shared->references = 1;
	total_size += size;
	DL_APPEND(all, shared);
	return shared;
}

void shared_bytes__unref(struct shared_bytes *shared)
{
	if (!shared || --shared->references)
		return;
	total_size -= shared->bytes.size;
	DL_DELETE(all, shared);
	free(shared->parsed);
	free(shared);
}
