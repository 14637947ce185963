#include "clr/heap/values/type_index.h"

#include "base/clock.h"
#include "base/text.h"

#define WORDS_SIZE 4096
#define INDEX_LIMIT (1u << 19)
#define SIGNATURE_DEPTH_LIMIT 32

static uint64_t hash_words(const char *words)
{
	return set__hash(words, strlen(words));
}

struct named_type *type_index__at(struct type_index *index, uint64_t address)
{
	char words[WORDS_SIZE], name[METHOD_NAME_SIZE];
	struct strbuf out = strbuf__over(words, sizeof(words));
	struct named_type *named;
	struct clr_type *type;

	set_for_each_match(named, &index->by_address, set__hash_word(address))
		if (named->type->address == address)
			return named;
	type = clr_types__get(index->types, address);
	if (!type || type == index->types->free_space || index->all.count == INDEX_LIMIT)
		return NULL;
	method_table__add_name(index->types->modules, address, &out);
	named = xcalloc(1, sizeof(*named));
	named->type = type;
	named->words = xstrdup(words);
	named->name = xstrdup(type_name__spell(words, true, name, sizeof(name)));
	named->short_name = xstrdup(type_name__spell(words, false, name, sizeof(name)));
	vec__push(&index->all, named);
	set__add(&index->by_address, set__hash_word(address), named);
	if (clr_type__is_value(type))
		set__add(&index->by_words, hash_words(words), named);
	return named;
}

bool type_index__open(struct type_index *index, struct clr_types *types, int64_t deadline_ns)
{
	struct loaded tables = { 0 };

	*index = (struct type_index){ types };
	if (!loader__modules(types, &index->modules))
		return false;
	vec_for_each(module, &index->modules.all)
		if (clock__monotonic() < deadline_ns)
			loader__types(types, *module, &tables);
	vec_for_each(table, &tables.all)
		if (clock__monotonic() < deadline_ns)
			type_index__at(index, *table);
	vec__free(&tables.all);
	return clock__monotonic() < deadline_ns;
}

void type_index__close(struct type_index *index)
{
	vec_for_each(named, &index->all) {
		free((*named)->words);
		free((*named)->name);
		free((*named)->short_name);
		free((*named)->field_types);
		free(*named);
	}
	vec__free(&index->all);
	vec__free(&index->modules.all);
	set__free(&index->by_address);
	set__free(&index->by_words);
}

/* A field's signature, as it reads for one instance of a generic type. */
struct field_signature {
	struct signature signature;
	struct type_index *index;
	const struct clr_type *owner;
	bool is_shared; /* classes read as __Canon */
};

static uint8_t next_element(struct cursor *bytes)
{
	for (;;) {
		struct cursor ahead = *bytes;
		uint8_t element = cursor__u8(&ahead);

		if (element != ELEMENT_REQUIRED_MODIFIER && element != ELEMENT_OPTIONAL_MODIFIER)
			return element;
		metadata__read_number(&ahead);
		*bytes = ahead;
	}
}

static bool is_class_next(struct cursor bytes)
{
	uint8_t element = cursor__u8(&bytes);

	if (element == ELEMENT_GENERIC_INSTANCE)
		element = cursor__u8(&bytes);
	return element == ELEMENT_CLASS || element == ELEMENT_STRING || element == ELEMENT_OBJECT ||
	       element == ELEMENT_VECTOR || element == ELEMENT_ARRAY;
}

/* Reads a type variable, and returns what it stands for. */
static struct named_type *read_variable(struct field_signature *field)
{
	const struct clr_modules *modules = field->index->types->modules;
	struct peek peek = { modules->memory };
	uint64_t handles;
	size_t count =
		method_table__arguments(modules->layout, &peek, field->owner->address, &handles);
	uint32_t number;

	cursor__u8(&field->signature.bytes);
	number = metadata__read_number(&field->signature.bytes);
	if (number >= count)
		return NULL;
	return type_index__at(field->index, peek__u64(&peek, handles + 8ULL * number));
}

static const char *variable_words(struct field_signature *field)
{
	const struct clr_modules *modules = field->index->types->modules;
	struct named_type *argument = read_variable(field);

	if (argument && field->is_shared) {
		if (!clr_type__is_value(argument->type))
			return CANONICAL_TYPE;
		argument = type_index__at(field->index,
					  method_table__canonical(modules->layout,
								  &(struct peek){ modules->memory },
								  argument->type->address));
	}
	return argument ? argument->words : UNKNOWN_TYPE;
}

static void add_words(struct field_signature *field, int depth, struct strbuf *out)
{
	struct cursor *bytes = &field->signature.bytes;
	uint8_t element = next_element(bytes);

	if (depth == SIGNATURE_DEPTH_LIMIT) {
		bytes->failed = true;
	} else if (element == ELEMENT_TYPE_VARIABLE) {
		strbuf__add(out, variable_words(field));
	} else if (field->is_shared && is_class_next(*bytes)) {
		signature__add_type(&field->signature, NULL);
		strbuf__add(out, CANONICAL_TYPE);
	} else if (element == ELEMENT_VECTOR) {
		cursor__u8(bytes);
		add_words(field, depth + 1, out);
		strbuf__add(out, "[]");
	} else if (element == ELEMENT_GENERIC_INSTANCE) {
		cursor__u8(bytes);
		signature__add_type(&field->signature, out);
		for (uint32_t i = 0, count = metadata__read_number(bytes);
		     i < count && !bytes->failed; i++) {
			strbuf__add(out, i ? "," : "[");
			add_words(field, depth + 1, out);
		}
		strbuf__add(out, "]");
	} else {
		signature__add_type(&field->signature, out);
	}
}

/* Assemblies can define the same name. The owner's own is meant, and between others we cannot tell.
 */
static struct named_type *find_struct(struct field_signature field)
{
	char words[WORDS_SIZE];
	struct strbuf out = strbuf__over(words, sizeof(words));
	struct named_type *named, *own = NULL, *other = NULL;
	size_t own_count = 0, other_count = 0;

	add_words(&field, 0, &out);
	set_for_each_match(named, &field.index->by_words, hash_words(words)) {
		if (!text__equal(named->words, words) ||
		    !clr_types__read_fields(field.index->types, named->type))
			continue;
		if (named->type->definition.module == field.owner->definition.module) {
			own = named;
			own_count++;
		} else {
			other = named;
			other_count++;
		}
	}
	return own_count == 1 ? own : own_count + other_count == 1 ? other : NULL;
}

static struct named_type *resolve(struct type_index *index, const struct clr_type *owner,
				  uint32_t row)
{
	const struct metadata *metadata = owner->definition.metadata;
	struct field_signature field = { { metadata__field(metadata, row).signature, metadata },
					 index,
					 owner };
	struct named_type *exact;

	cursor__u8(&field.signature.bytes); /* says that it is a field's */
	if (next_element(&field.signature.bytes) == ELEMENT_TYPE_VARIABLE)
		return read_variable(&field);
	exact = find_struct(field);
	field.is_shared = true;
	return exact ?: find_struct(field);
}

struct named_type *type_index__of_field(struct type_index *index, struct named_type *owner,
					const struct clr_field *field)
{
	struct named_type **known;

	if (!owner->field_types)
		owner->field_types =
			xcalloc(owner->type->fields.count, sizeof(struct named_type *));
	known = &owner->field_types[field - owner->type->fields.items];
	if (!*known)
		*known = resolve(index, owner->type, field->row);
	return *known;
}
