#include "clr/heap/object_reader.h"

#include "base/clock.h"
#include "base/text.h"

#define ANCESTOR_LIMIT 64
#define TEXT_UNIT_LIMIT 1024
#define ELEMENT_LIMIT (1u << 24)
#define BACKING_SUFFIX ">k__BackingField"
#define NULL_OBJECT ((struct clr_object){ 0 })

void object_reader__init(struct object_reader *reader, struct clr_types *types)
{
	memset(reader, 0, sizeof(*reader));
	reader->cache = page_cache__over(types->modules->memory);
	reader->query = (struct clr_query){ types, { &reader->cache.memory } };
}

void object_reader__free(struct object_reader *reader)
{
	page_cache__free(&reader->cache);
}

bool object_reader__next(struct object_reader *reader)
{
	bool has_succeeded = !reader->query.peek.failed;

	reader->query = (struct clr_query){ reader->query.types, { &reader->cache.memory } };
	return has_succeeded;
}

bool object_reader__refresh(struct object_reader *reader)
{
	page_cache__flush(&reader->cache);
	reader->refreshed_at = clock__monotonic();
	return object_reader__next(reader);
}

/* A property that implements an interface's has that interface's name and a dot before its own. */
static bool is_named(const char *field, const char *name, size_t length)
{
	const char *end = *field == '<' ? strstr(field, BACKING_SUFFIX) : NULL;

	if (!end)
		return strncmp(field, name, length) == 0 && !field[length];
	return (size_t)(end - field) > length && strncmp(end - length, name, length) == 0 &&
	       strchr("<.", *(end - length - 1));
}

static const struct clr_field *find_named(struct clr_types *types, struct clr_type *type,
					  const char *name, size_t length)
{
	for (int depth = 0; type && depth < ANCESTOR_LIMIT; depth++) {
		clr_types__read_fields(types, type);
		vec_for_each(field, &type->fields)
			if (field->storage == STORAGE_INSTANCE &&
			    is_named(field->name, name, length))
				return field;
		type = clr_types__get(types, type->parent);
	}
	return NULL;
}

static const struct clr_field *find_step(struct object_reader *reader, struct clr_type *type,
					 const char *step)
{
	uint64_t hash = set__hash_word((uintptr_t)type ^ (uintptr_t)step << 16);
	struct known_member *known = &reader->members[hash % ARRAY_SIZE(reader->members)];

	if (known->type == type && known->step == step)
		return known->field;
	*known = (struct known_member){ type, step };
	for (size_t length;; step += length + 1) {
		length = strcspn(step, "|.");
		known->field = find_named(reader->query.types, type, step, length);
		if (known->field || step[length] != '|')
			return known->field;
	}
}

static struct clr_object referent(struct object_reader *reader, struct clr_object holder,
				  const struct clr_field *field)
{
	if (!field || element_type__size(field->element))
		return NULL_OBJECT;
	return object_reader__at(reader,
				 object_reader__word(reader, holder.fields + field->offset));
}

/* Returns the last field of @path, and leaves in @object the one that has it. */
static const struct clr_field *walk(struct object_reader *reader, struct clr_object *object,
				    const char *path)
{
	while (object->type) {
		const struct clr_field *field = find_step(reader, object->type, path);

		path = strchr(path, '.');
		if (!path)
			return field;
		path++;
		*object = referent(reader, *object, field);
	}
	return NULL;
}

uint64_t object_reader__locate(struct object_reader *reader, struct clr_object object,
			       const char *path)
{
	const struct clr_field *field = walk(reader, &object, path);

	return field ? object.fields + field->offset : 0;
}

struct clr_object object_reader__follow(struct object_reader *reader, struct clr_object object,
					const char *path)
{
	const struct clr_field *field = walk(reader, &object, path);

	return referent(reader, object, field);
}

int64_t object_reader__number(struct object_reader *reader, struct clr_object object,
			      const char *path, int64_t otherwise)
{
	const struct clr_field *field = walk(reader, &object, path);
	size_t size = field ? element_type__size(field->element) : 0;

	if (!size)
		return otherwise;
	return element_type__widen(field->element, peek__uint(&reader->query.peek,
							      object.fields + field->offset, size));
}

char *object_reader__text(struct object_reader *reader, struct clr_object string, char *out,
			  size_t size)
{
	struct peek *peek = &reader->query.peek;
	uint64_t address = clr_object__address(string);
	uint16_t units[TEXT_UNIT_LIMIT];
	size_t length;

	if (string.type != reader->query.types->string)
		return NULL;
	length = peek__u32(peek, address + OBJECT_LENGTH);
	length = MIN(length, MIN(size, ARRAY_SIZE(units)));
	peek__bytes(peek, address + STRING_CHARACTERS, units, length * sizeof(*units));
	text__from_utf16(out, size, units, length);
	return out;
}

struct clr_object object_reader__array(struct object_reader *reader, struct clr_object list)
{
	if (!list.type || clr_type__is_array(list.type))
		return list;
	return object_reader__follow(reader, list, "_items|_array");
}

uint32_t object_reader__length(struct object_reader *reader, struct clr_object array)
{
	uint32_t length;

	if (!array.type || !clr_type__is_array(array.type))
		return 0;
	length = clr_array__length(&reader->query, array);
	return MIN(length, ELEMENT_LIMIT);
}
