#include "user/model/location.h"

#include <stdlib.h>

#include "base/set.h"
#include "base/text.h"

#define TEXT_COUNT 4
#define TEXT_LENGTH_LIMIT 1023

struct interned {
	struct location location;
	size_t references;
	uint64_t hash;
	size_t key_size;
	char key[];
};

static struct set all_locations;
static uint64_t last_id;

const struct location *location__intern(const struct location *facts)
{
	const uint32_t numbers[] = { facts->method_token, facts->il_offset, facts->line };
	const char *texts[TEXT_COUNT] = { facts->pdb, facts->pdb_id, facts->file, facts->calls };
	char key[sizeof(numbers) + (size_t)TEXT_COUNT * (TEXT_LENGTH_LIMIT + 1)];
	size_t size = sizeof(numbers), starts[TEXT_COUNT];
	struct interned *interned;
	uint64_t hash;

	memcpy(key, numbers, size);
	for (size_t i = 0; i < TEXT_COUNT; i++) {
		size_t length = strnlen(texts[i] ?: "", TEXT_LENGTH_LIMIT);

		starts[i] = size;
		memcpy(key + size, texts[i] ?: "", length);
		size += length;
		key[size++] = '\0';
	}
	hash = set__hash(key, size);
	set_for_each_match(interned, &all_locations, hash)
		if (interned->key_size == size && !memcmp(interned->key, key, size))
			return location__ref(&interned->location);

	interned = xcalloc(1, sizeof(*interned) + size);
	*interned = (struct interned){ *facts, .hash = hash, .key_size = size };
	memcpy(interned->key, key, size);
	interned->location.pdb = interned->key + starts[0];
	interned->location.pdb_id = interned->key + starts[1];
	interned->location.file = interned->key + starts[2];
	interned->location.calls = interned->key + starts[3];
	interned->location.id = ++last_id;
	set__add(&all_locations, hash, interned);
	return location__ref(&interned->location);
}

bool location__keeps_calls(const char *calls)
{
	return calls && (text__equal(calls, TAKES_PERMIT) || strstr(calls, "SpinLock.") ||
			 strstr(calls, "SpinWait"));
}

const struct location *location__ref(const struct location *location)
{
	if (location)
		container_of(location, struct interned, location)->references++;
	return location;
}

void location__unref(const struct location *location)
{
	struct interned *interned;

	if (!location)
		return;
	interned = container_of(location, struct interned, location);
	if (--interned->references)
		return;
	set__remove(&all_locations, interned->hash, interned);
	free(interned);
}

bool location__same_line(const struct location *a, const struct location *b)
{
	return a->line == b->line &&
	       (a->line ? text__equal(a->file, b->file) : a->il_offset == b->il_offset);
}

struct location_text location__spell(const struct location *location)
{
	struct location_text out = { "" };

	if (location && location->line)
		snprintf(out.text, sizeof(out.text), "%.255s:%u", text__file_name(location->file),
			 location->line);
	else if (location)
		snprintf(out.text, sizeof(out.text), "IL_%04x%s%.255s", location->il_offset,
			 *location->calls ? ", calling " : "", location->calls);
	return out;
}

char *location__after(const char *method, const struct location *location)
{
	return xasprintf("%s%s%s", method, location ? " " : "", location__spell(location).text);
}

void location__print(FILE *out, const char *method, const struct location *location)
{
	char *text = location__after(method, location);

	text__print(out, text);
	free(text);
}
