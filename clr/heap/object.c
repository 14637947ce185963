#include "clr/heap/object.h"

#include "clr/heap/statics.h"

#define STEP_LIMIT 65536
#define NULL_OBJECT ((struct clr_object){ 0 })

/* Where a field is, and what it holds. */
struct place {
	uint64_t address;
	enum element_type element;
};

size_t element_type__size(enum element_type element)
{
	static const uint8_t sizes[] = {
		[ELEMENT_BOOLEAN] = 1, [ELEMENT_CHAR] = 2,
		[ELEMENT_I1] = 1,      [ELEMENT_U1] = 1,
		[ELEMENT_I2] = 2,      [ELEMENT_U2] = 2,
		[ELEMENT_I4] = 4,      [ELEMENT_U4] = 4,
		[ELEMENT_I8] = 8,      [ELEMENT_U8] = 8,
		[ELEMENT_R4] = 4,      [ELEMENT_R8] = 8,
		[ELEMENT_INTPTR] = 8,  [ELEMENT_UINTPTR] = 8,
		[ELEMENT_POINTER] = 8, [ELEMENT_FUNCTION_POINTER] = 8,
	};

	return element < ARRAY_SIZE(sizes) ? sizes[element] : 0;
}

int64_t element_type__widen(enum element_type element, uint64_t bytes)
{
	switch (element) {
	case ELEMENT_I1:
		return (int8_t)bytes;
	case ELEMENT_I2:
		return (int16_t)bytes;
	case ELEMENT_I4:
		return (int32_t)bytes;
	default:
		return (int64_t)bytes;
	}
}

static struct clr_object object_of_type(struct clr_query *query, uint64_t type, uint64_t fields)
{
	struct clr_object object = { clr_types__get(query->types, type), fields };

	query->peek.failed |= !object.type;
	return query->peek.failed ? NULL_OBJECT : object;
}

struct clr_object clr_object__at(struct clr_query *query, uint64_t address)
{
	query->peek.failed |= ++query->steps > STEP_LIMIT;
	if (!address)
		return NULL_OBJECT;
	return object_of_type(query, peek__u64(&query->peek, address) & OBJECT_TYPE_MASK,
			      address + OBJECT_FIELDS);
}

struct clr_object clr_query__core_type(struct clr_query *query, const char *name)
{
	uint64_t type = clr_types__loaded_core(query->types, &query->peek, name);

	return type ? object_of_type(query, type, 0) : NULL_OBJECT;
}

bool clr_object__has(struct clr_query *query, struct clr_object object, const char *field)
{
	return clr_types__find_field(query->types, object.type, field, NULL);
}

static struct place locate(struct clr_query *query, struct clr_object object, const char *name)
{
	struct clr_type *owner;
	const struct clr_field *field =
		clr_types__find_field(query->types, object.type, name, &owner);

	if (field && field->storage == STORAGE_STATIC)
		return (struct place){ clr_static__address(query->types, &query->peek, owner,
							   field),
				       field->element };
	if (field && field->storage == STORAGE_INSTANCE && object.fields)
		return (struct place){ object.fields + field->offset, field->element };
	if (object.type && !query->peek.failed)
		query->missing = name;
	query->peek.failed = true;
	return (struct place){ 0 };
}

uint64_t clr_object__field_address(struct clr_query *query, struct clr_object object,
				   const char *field)
{
	return locate(query, object, field).address;
}

struct clr_object clr_object__reference(struct clr_query *query, struct clr_object object,
					const char *field)
{
	struct place place = locate(query, object, field);

	query->peek.failed |= place.element != ELEMENT_CLASS;
	return clr_object__at(query, place.address ? peek__u64(&query->peek, place.address) : 0);
}

int64_t clr_object__integer(struct clr_query *query, struct clr_object object, const char *field)
{
	struct place place = locate(query, object, field);
	size_t size = element_type__size(place.element);

	query->peek.failed |= !size;
	if (!place.address)
		return 0;
	return element_type__widen(place.element, peek__uint(&query->peek, place.address, size));
}

struct clr_object clr_object__struct(struct clr_query *query, struct clr_object object,
				     const char *field, const char *type)
{
	struct place place = locate(query, object, field);

	query->peek.failed |= place.element != ELEMENT_VALUE_TYPE;
	return object_of_type(query, clr_types__loaded_core(query->types, &query->peek, type),
			      place.address);
}

uint32_t clr_array__length(struct clr_query *query, struct clr_object array)
{
	query->peek.failed |= !array.type || !clr_type__is_array(array.type);
	return peek__u32(&query->peek, array.fields - OBJECT_FIELDS + OBJECT_LENGTH);
}

uint64_t clr_array__address(struct clr_object array, uint32_t index)
{
	if (!array.type)
		return 0;
	return array.fields - OBJECT_FIELDS + array.type->base_size - OBJECT_HEADER_SIZE +
	       (uint64_t)index * array.type->component_size;
}

struct clr_object clr_array__reference(struct clr_query *query, struct clr_object array,
				       uint32_t index)
{
	return clr_object__at(query, peek__u64(&query->peek, clr_array__address(array, index)));
}

int64_t clr_array__sum(struct clr_query *query, struct clr_object array,
		       int64_t (*count)(struct clr_query *query, struct clr_object item))
{
	uint32_t length = array.type ? clr_array__length(query, array) : 0;
	int64_t sum = 0;

	for (uint32_t i = 0; i < length && !query->peek.failed; i++)
		total__add(&sum, count(query, clr_array__reference(query, array, i)));
	return sum;
}
