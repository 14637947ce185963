#include "clr/contract_descriptor.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/text.h"

#define DESCRIPTOR_MAGIC "DNCCDAC"
#define JSON_SIZE_LIMIT (1u << 20)
#define PARSED_LIMIT 4

struct header {
	char magic[8];
	uint32_t flags, json_size;
	uint64_t json;
	uint32_t pointer_count, padding;
	uint64_t pointers;
};

/* Takes @text. A host has few builds of the runtime, and parsing one takes a millisecond. */
static json_t *parse(char *text)
{
	static struct parsed {
		char *text;
		json_t *root;
	} recent[PARSED_LIMIT];
	static size_t count;
	struct parsed *slot;

	for (slot = recent; slot < recent + MIN(count, PARSED_LIMIT); slot++) {
		if (text__equal(slot->text, text)) {
			free(text);
			return json_incref(slot->root);
		}
	}
	slot = &recent[count++ % PARSED_LIMIT];
	free(slot->text);
	json_decref(slot->root);
	*slot = (struct parsed){ text, json_loads(text, 0, NULL) };
	return json_incref(slot->root);
}

void contract_descriptor__read(struct contract_descriptor *descriptor, const struct memory *memory,
			       uint64_t address)
{
	struct header header;
	char *text;

	*descriptor = (struct contract_descriptor){ .memory = memory };
	if (!memory__read(memory, address, &header, sizeof(header)) ||
	    memcmp(header.magic, DESCRIPTOR_MAGIC, sizeof(header.magic)) != 0 ||
	    header.json_size > JSON_SIZE_LIMIT)
		return;
	text = xcalloc(header.json_size + 1, 1);
	if (memory__read(memory, header.json, text, header.json_size))
		descriptor->root = parse(text);
	else
		free(text);
	descriptor->pointers = header.pointers;
	descriptor->pointer_count = header.pointer_count;
}

void contract_descriptor__free(struct contract_descriptor *descriptor)
{
	json_decref(descriptor->root);
	descriptor->root = NULL;
}

/* A value is a number or a string of one, alone or first in an array. */
static bool read_number(const json_t *value, uint64_t *number)
{
	char *end;

	while (json_is_array(value))
		value = json_array_get(value, 0);
	if (json_is_integer(value)) {
		*number = json_integer_value(value);
		return true;
	}
	if (!json_is_string(value))
		return false;
	*number = strtoull(json_string_value(value), &end, 0);
	return end != json_string_value(value) && !*end;
}

static size_t count_fields_at(json_t *fields, uint64_t offset)
{
	const char *name;
	uint64_t number;
	json_t *value;
	size_t count = 0;

	json_object_foreach(fields, name, value)
		count += read_number(value, &number) && number == offset;
	return count;
}

bool contract_descriptor__number(const struct contract_descriptor *descriptor, const char *type,
				 const char *name, uint64_t *value)
{
	json_t *group = json_object_get(descriptor->root, type ? "types" : "globals");

	if (!type)
		return read_number(json_object_get(group, name), value);
	group = json_object_get(group, type);
	/* None of the fields that are asked for is in a union, so a shared offset is damage. */
	return read_number(json_object_get(group, name), value) &&
	       count_fields_at(group, *value) == 1;
}

bool contract_descriptor__address(const struct contract_descriptor *descriptor, const char *name,
				  uint64_t *address)
{
	uint64_t index;

	return contract_descriptor__number(descriptor, NULL, name, &index) &&
	       index < descriptor->pointer_count &&
	       memory__read(descriptor->memory, descriptor->pointers + index * sizeof(*address),
			    address, sizeof(*address));
}
