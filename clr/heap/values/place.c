#include "clr/heap/values/place.h"

#include "base/clock.h"
#include "base/text.h"
#include "clr/heap/object.h"
#include "clr/heap/statics.h"
#include "clr/metadata/source_name.h"

/* The category of numbers and enums, which are structs whose one field is the number. */
#define TYPE_PRIMITIVE_MASK 0xe0000
#define TYPE_PRIMITIVE 0x60000
#define HANDLE_IS_POINTER 2

#define ABSENT(why) ((struct place){ .absence = (why) })

struct peek place_reader__peek(const struct place_reader *reader)
{
	return (struct peek){ reader->index->types->modules->memory };
}

bool place_reader__is_late(struct place_reader *reader)
{
	return reader->is_late |= clock__monotonic() >= reader->deadline_ns;
}

struct place place_reader__nonsense(struct place_reader *reader)
{
	reader->has_met_nonsense = true;
	return ABSENT("unreadable");
}

static struct place of_type(struct place_reader *reader, struct named_type *type, uint64_t data)
{
	struct place place = { type, .data = data };

	if ((type->type->flags & TYPE_PRIMITIVE_MASK) != TYPE_PRIMITIVE)
		return place;
	clr_types__read_fields(reader->index->types, type->type);
	vec_for_each(field, &type->type->fields)
		if (!clr_field__is_static(field) && element_type__size(field->element))
			place.element = field->element;
	return place;
}

struct place place__of_object(struct place_reader *reader, uint64_t address)
{
	struct peek peek = place_reader__peek(reader);
	struct named_type *type =
		type_index__at(reader->index, peek__u64(&peek, address) & OBJECT_TYPE_MASK);
	struct place place;

	if (!type)
		return place_reader__nonsense(reader);
	place = of_type(reader, type, address + OBJECT_FIELDS);
	place.object = address;
	return place;
}

static struct place follow(struct place_reader *reader, uint64_t slot)
{
	struct peek peek = place_reader__peek(reader);
	uint64_t address = peek__u64(&peek, slot);

	if (peek.failed)
		return place_reader__nonsense(reader);
	return address ? place__of_object(reader, address) : (struct place){ 0 };
}

static struct place stored_at(struct place_reader *reader, uint64_t address,
			      struct named_type *owner, const struct clr_field *field)
{
	struct named_type *type;

	if (field->element == ELEMENT_CLASS)
		return follow(reader, address);
	type = type_index__of_field(reader->index, owner, field);
	if (element_type__size(field->element))
		return (struct place){ type, field->element, address };
	return type ? of_type(reader, type, address) : ABSENT("a struct whose type was not found");
}

static struct place of_static(struct place_reader *reader, struct named_type *owner,
			      const struct clr_field *field)
{
	struct peek peek = place_reader__peek(reader);
	uint64_t address = clr_static__address(reader->index->types, &peek, owner->type, field);
	struct place box;

	if (peek.failed)
		return ABSENT("its storage was not found");
	if (!address)
		return ABSENT("not initialized");
	if (field->element != ELEMENT_VALUE_TYPE)
		return stored_at(reader, address, owner, field);
	box = follow(reader, address);
	box.object = 0;
	return place__is_null(box) ? ABSENT("not initialized") : box;
}

struct place place__of_field(struct place_reader *reader, struct place holder,
			     struct named_type *owner, const struct clr_field *field)
{
	switch (field->storage) {
	case STORAGE_INSTANCE:
		return stored_at(reader, holder.data + field->offset, owner, field);
	case STORAGE_STATIC:
		return of_static(reader, owner, field);
	case STORAGE_THREAD_STATIC:
		return ABSENT("thread static, not read");
	default:
		return ABSENT("data in the assembly, not read");
	}
}

struct place place__field(struct place_reader *reader, struct place holder, const char *name)
{
	struct named_type *owner;
	const struct clr_field *field =
		place_reader__find_field(reader, holder.type, name, false, &owner);

	return field ? place__of_field(reader, holder, owner, field) : ABSENT("no such field");
}

struct place place__element(struct place_reader *reader, struct place array, uint32_t index)
{
	const struct clr_layout *layout = reader->index->types->modules->layout;
	struct peek peek = place_reader__peek(reader);
	const struct clr_object object = { array.type->type, array.data };
	uint64_t handle = peek__u64(&peek, object.type->address + layout->type_instantiation);
	uint64_t address = clr_array__address(object, index);
	struct named_type *type = type_index__at(reader->index, handle);

	if (handle & HANDLE_IS_POINTER)
		return (struct place){ .element = ELEMENT_POINTER, .data = address };
	if (!type)
		return place_reader__nonsense(reader);
	return clr_type__is_value(type->type) ? of_type(reader, type, address)
					      : follow(reader, address);
}

bool place__integer(struct place_reader *reader, struct place place, int64_t *value)
{
	struct peek peek = place_reader__peek(reader);
	size_t size = element_type__size(place.element);

	*value = element_type__widen(place.element, peek__uint(&peek, place.data, size));
	return size && !peek.failed;
}

bool place__length(struct place_reader *reader, struct place place, uint32_t *length)
{
	struct peek peek = place_reader__peek(reader);

	if (!place.object || !place.type->type->component_size)
		return false;
	*length = peek__u32(&peek, place.object + OBJECT_LENGTH);
	return !peek.failed && *length <= INT32_MAX;
}

size_t place_reader__ancestry(struct place_reader *reader, struct named_type *type,
			      struct named_type *ancestry[ANCESTRY_LIMIT])
{
	size_t count = 0;

	for (; type && count < ANCESTRY_LIMIT;
	     type = type_index__at(reader->index, type->type->parent)) {
		clr_types__read_fields(reader->index->types, type->type);
		ancestry[count++] = type;
	}
	return count;
}

char *clr_field__source_name(const struct clr_field *field)
{
	char name[METHOD_NAME_SIZE];
	struct strbuf out = strbuf__over(name, sizeof(name));

	source_name__add_field(&out, field->name);
	return xstrdup(name);
}

static bool is_called(const struct clr_field *field, const char *name)
{
	char *source_name = *field->name == '<' ? clr_field__source_name(field) : NULL;
	bool matches = text__equal(field->name, name) || text__equal(source_name, name);

	free(source_name);
	return matches;
}

const struct clr_field *place_reader__find_field(struct place_reader *reader,
						 struct named_type *type, const char *name,
						 bool is_static, struct named_type **owner)
{
	struct named_type *ancestry[ANCESTRY_LIMIT];
	size_t count = place_reader__ancestry(reader, type, ancestry);

	for (size_t i = 0; i < count; i++) {
		*owner = ancestry[i];
		vec_for_each(field, &ancestry[i]->type->fields)
			if (clr_field__is_static(field) == is_static && is_called(field, name))
				return field;
	}
	return NULL;
}
