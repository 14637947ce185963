#include "clr/heap/values/value.h"

#include "base/text.h"
#include "clr/heap/values/collection.h"
#include "clr/heap/values/literal.h"

/* Structs do not count towards the depth, and forged types could nest for ever. */
#define NESTING_LIMIT 128

struct copy {
	struct place_reader *reader;
	const struct value_limits *limits;
	struct set opened; /* its items are addresses */
	int64_t values, characters;
	int nesting;
	bool is_cut;
};

static const struct simple_struct {
	const char *words;
	size_t size;
	char *(*literal)(struct cursor bytes);
	enum value_kind kind;
} simple_structs[] = {
	{ "System.Decimal", 16, literal__decimal, VALUE_PLAIN },
	{ "System.DateTime", 8, literal__date_time, VALUE_WORDS },
	{ "System.TimeSpan", 8, literal__time_span, VALUE_WORDS },
	{ "System.Guid", 16, literal__guid, VALUE_WORDS },
};

static void read_value(struct copy *copy, struct value *value, struct place place, int depth);

static void set_text(struct value *value, enum value_kind kind, char *text)
{
	value->kind = kind;
	value->text = text;
}

static void set_unreadable(struct copy *copy, struct value *value)
{
	set_text(value, VALUE_ABSENT, xstrdup(place_reader__nonsense(copy->reader).absence));
}

static bool is_enum(struct copy *copy, const struct named_type *type)
{
	struct type_index *index = copy->reader->index;
	const struct named_type *parent = type ? type_index__at(index, type->type->parent) : NULL;

	return parent && text__equal(parent->words, "System.Enum") &&
	       clr_types__read_fields(index->types, type->type);
}

static void read_number(struct copy *copy, struct value *value, struct place place)
{
	int64_t number;
	char *text;

	if (!place__integer(copy->reader, place, &number)) {
		set_unreadable(copy, value);
	} else if (is_enum(copy, place.type)) {
		const struct type_definition *definition = &place.type->type->definition;

		set_text(value, VALUE_WORDS,
			 literal__enum(definition->metadata, definition->row, place.element,
				       number));
	} else if (place.element == ELEMENT_BOOLEAN) {
		set_text(value, VALUE_PLAIN, xstrdup(number ? "true" : "false"));
	} else if (place.element == ELEMENT_CHAR) {
		set_text(value, VALUE_CHAR, literal__string(&(uint16_t){ number }, 1));
	} else {
		text = literal__number(place.element, number);
		/* What is left are pointers, infinities and NaN. */
		set_text(value, strpbrk(text, "xIN") ? VALUE_WORDS : VALUE_PLAIN, text);
	}
}

static void read_string(struct copy *copy, struct value *value, struct place place)
{
	struct peek peek = place_reader__peek(copy->reader);
	uint32_t length = 0;
	bool has_length = place__length(copy->reader, place, &length);
	int64_t wanted = MIN(length, copy->limits->characters);
	int64_t count = MIN(wanted, VALUE_CHARACTER_LIMIT - copy->characters);
	uint16_t *units = xcalloc(count + 1, sizeof(*units));

	if (has_length &&
	    peek__bytes(&peek, place.object + STRING_CHARACTERS, units, count * sizeof(*units))) {
		set_text(value, VALUE_STRING, literal__string(units, count));
		value->count = length;
		value->is_cut = count < length;
	} else {
		set_unreadable(copy, value);
	}
	copy->characters += count;
	copy->is_cut |= count < wanted;
	free(units);
}

/* False if it is none, or holds what it cannot. Its fields then tell more. */
static bool read_simple_struct(struct copy *copy, struct value *value, struct place place)
{
	for (size_t i = 0; i < ARRAY_SIZE(simple_structs); i++) {
		const struct simple_struct *simple = &simple_structs[i];
		struct peek peek = place_reader__peek(copy->reader);
		uint8_t bytes[16];

		if (text__equal(place.type->words, simple->words) &&
		    peek__bytes(&peek, place.data, bytes, simple->size))
			set_text(value, simple->kind,
				 simple->literal(cursor__over(bytes, simple->size)));
	}
	return value->text;
}

static bool has_room(struct copy *copy, struct value *parent)
{
	if (copy->values < VALUE_LIMIT && !place_reader__is_late(copy->reader))
		return true;
	parent->is_cut = copy->is_cut = true;
	return false;
}

static void add_fields(struct copy *copy, struct value *value, struct place holder,
		       struct named_type *owner, int depth)
{
	vec_for_each(field, &owner->type->fields) {
		struct value child = { 0 };

		if (clr_field__is_static(field) != !holder.data || !has_room(copy, value))
			continue;
		child.name = clr_field__source_name(field);
		read_value(copy, &child, place__of_field(copy->reader, holder, owner, field),
			   depth);
		vec__push(&value->fields, child);
	}
}

/* Those of its parents come first, but for @hidden and the types above that. */
static void add_all_fields(struct copy *copy, struct value *value, struct place holder,
			   const struct named_type *hidden, int depth)
{
	struct named_type *ancestry[ANCESTRY_LIMIT];
	size_t known = place_reader__ancestry(copy->reader, holder.type, ancestry), count = 0;

	while (count < known && ancestry[count] != hidden)
		count++;
	while (count--) {
		/* As with a type made by Reflection.Emit, whose fields have no names here. */
		value->is_cut |= !ancestry[count]->type->definition.metadata;
		add_fields(copy, value, holder, ancestry[count], depth);
	}
}

static void add_elements(struct copy *copy, struct value *value, struct collection *collection,
			 int depth)
{
	int64_t count = 0;
	struct place key, place;

	for (; count < MIN(collection->count, copy->limits->elements) && has_room(copy, value) &&
	       collection__next(collection, copy->reader, &key, &place);
	     count++) {
		struct value element = { 0 };
		char index[512];
		struct strbuf out = strbuf__over(index, sizeof(index));

		if (collection->has_keys) {
			element.key = xcalloc(1, sizeof(*element.key));
			read_value(copy, element.key, key, 0);
		} else {
			collection__add_index(collection, count, &out);
			element.name = xstrdup(index);
		}
		read_value(copy, &element, place, depth);
		vec__push(&value->elements, element);
	}
	value->is_cut |= count < collection->count;
}

static bool was_opened(const struct copy *copy, uint64_t object)
{
	const void *item;

	set_for_each_match(item, &copy->opened, set__hash_word(object))
		if ((uintptr_t)item == object)
			return true;
	return false;
}

static void read_composite(struct copy *copy, struct value *value, struct place place, int depth)
{
	struct collection collection;
	bool is_array = clr_type__is_array(place.type->type);
	bool is_collection = (is_array || !copy->limits->is_raw) &&
			     collection__open(&collection, copy->reader, place);

	if (is_collection)
		value->count = collection.count;
	if (is_array && !is_collection) {
		set_unreadable(copy, value);
	} else if (was_opened(copy, place.object)) {
		value->kind = VALUE_REPEATED;
	} else if ((place.object && !depth) || copy->nesting == NESTING_LIMIT) {
		value->kind = VALUE_CLOSED;
	} else {
		value->kind = VALUE_OPEN;
		if (place.object) {
			set__add(&copy->opened, set__hash_word(place.object),
				 (void *)(uintptr_t)place.object);
			depth--;
		}
		copy->nesting++;
		add_all_fields(copy, value, place, is_collection ? collection.type : NULL, depth);
		if (is_collection)
			add_elements(copy, value, &collection, depth);
		copy->nesting--;
	}
}

struct place place__unwrap(struct place_reader *reader, struct place place)
{
	int64_t has_value;

	if (!place.type || !text__starts_with(place.type->words, "System.Nullable`1[") ||
	    !clr_type__is_value(place.type->type) ||
	    !place__integer(reader, place__field(reader, place, "hasValue"), &has_value))
		return place;
	return has_value ? place__field(reader, place, "value") : (struct place){ 0 };
}

static void read_value(struct copy *copy, struct value *value, struct place place, int depth)
{
	place = place__unwrap(copy->reader, place);
	copy->values++;
	value->type = place.type;
	value->address = place.object;
	value->count = -1;
	if (place.absence)
		set_text(value, VALUE_ABSENT, xstrdup(place.absence));
	else if (place.element)
		read_number(copy, value, place);
	else if (!place.type)
		value->kind = VALUE_NULL;
	else if (place.type->type == copy->reader->index->types->string)
		read_string(copy, value, place);
	else if (!read_simple_struct(copy, value, place))
		read_composite(copy, value, place, depth);
}

static bool finish(struct copy *copy)
{
	set__free(&copy->opened);
	return !copy->is_cut && !copy->reader->is_late;
}

bool value__read(struct value *value, struct place_reader *reader, struct place place,
		 const struct value_limits *limits)
{
	struct copy copy = { reader, limits };

	*value = (struct value){ 0 };
	read_value(&copy, value, place, limits->depth);
	return finish(&copy);
}

bool value__read_statics(struct value *value, struct place_reader *reader, struct named_type *type,
			 const struct value_limits *limits)
{
	struct copy copy = { reader, limits };

	*value = (struct value){ VALUE_OPEN, .type = type, .count = -1, .is_statics = true };
	value->is_cut = !clr_types__read_fields(reader->index->types, type->type);
	add_fields(&copy, value, (struct place){ 0 }, type, MAX(limits->depth - 1, 0));
	return finish(&copy);
}

void value__free(struct value *value)
{
	vec_for_each(field, &value->fields)
		value__free(field);
	vec_for_each(element, &value->elements)
		value__free(element);
	if (value->key)
		value__free(value->key);
	vec__free(&value->fields);
	vec__free(&value->elements);
	free(value->key);
	free(value->name);
	free(value->text);
}
