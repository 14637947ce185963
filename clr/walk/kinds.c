#include "clr/walk/kinds.h"

#include "base/text.h"
#include "clr/code/method_desc.h"
#include "clr/code/precode.h"
#include "clr/metadata/source_name.h"

#define KIND_LIMIT (1u << 18)
#define SERIES_LIMIT 4096
#define ANCESTOR_LIMIT 256
#define SMALLEST_BASE_SIZE 22

void object_kinds__init(struct object_kinds *kinds, struct clr_runtime *runtime)
{
	*kinds = (struct object_kinds){
		.runtime = runtime,
		.delegate_type =
			clr_types__loaded_core(&runtime->types, &(struct peek){ runtime->memory },
					       "System.MulticastDelegate"),
	};
}

static void free_kind(struct object_kind *kind)
{
	vec__free(&kind->desc.series);
	vec__free(&kind->desc.runs);
	free(kind);
}

void object_kinds__free(struct object_kinds *kinds)
{
	vec_for_each(kind, &kinds->all)
		free_kind(*kind);
	vec__free(&kinds->all);
	set__free(&kinds->by_type);
	set__free_items(&kinds->texts);
}

const char *object_kinds__intern(struct object_kinds *kinds, char *text)
{
	uint64_t hash = set__hash(text, strlen(text));
	const char *known;

	set_for_each_match(known, &kinds->texts, hash) {
		if (text__equal(known, text)) {
			free(text);
			return known;
		}
	}
	set__add(&kinds->texts, hash, text);
	return text;
}

/* It grows downwards from a count, which is negative for an array of structs. */
static bool read_gc_desc(struct gc_desc *desc, const struct memory *memory, uint64_t type)
{
	struct peek peek = { memory };
	int64_t count = (int64_t)peek__u64(&peek, type - 8);
	struct gc_series series;
	struct gc_run run;

	if (count > SERIES_LIMIT || count < -SERIES_LIMIT)
		return false;
	for (int64_t i = 0; i < count; i++)
		if (peek__bytes(&peek, type - 24 - 16 * i, &series, sizeof(series)))
			vec__push(&desc->series, series);
	if (count < 0)
		desc->first_run = peek__u64(&peek, type - 16);
	for (int64_t i = 0; i < -count; i++) {
		peek__bytes(&peek, type - 24 - 8 * i, &run, sizeof(run));
		peek.failed |= !run.references;
		vec__push(&desc->runs, run);
	}
	return !peek.failed;
}

/* A delegate to a static method keeps it in the first of these, and has a thunk in the second. */
static void find_code_offsets(struct clr_types *types, struct object_kind *kind)
{
	static const char *const names[] = { "_methodPtrAux", "_methodPtr" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct clr_field *field =
			clr_types__find_field(types, kind->type, names[i], NULL);

		if (field && field->offset + OBJECT_FIELDS + 8 < kind->type->base_size)
			kind->code_offsets[i] = OBJECT_FIELDS + field->offset;
	}
}

struct object_kind *object_kinds__get(struct object_kinds *kinds, uint64_t address, uint64_t code)
{
	uint64_t hash = set__hash_word(address ^ code << 1);
	struct clr_types *types = &kinds->runtime->types;
	struct object_kind *kind;
	struct clr_type *type;

	set_for_each_match(kind, &kinds->by_type, hash)
		if (kind->type->address == address && kind->code == code)
			return kind;
	type = clr_types__get(types, address);
	if (!type || type->base_size < SMALLEST_BASE_SIZE || kinds->all.count == KIND_LIMIT)
		return NULL;
	kind = xcalloc(1, sizeof(*kind));
	*kind = (struct object_kind){ kinds->all.count, type, code };
	if (type->flags & TYPE_HAS_REFERENCES && type != types->free_space &&
	    !read_gc_desc(&kind->desc, kinds->runtime->memory, address)) {
		free_kind(kind);
		return NULL;
	}
	if (type->parent && type->parent == kinds->delegate_type)
		find_code_offsets(types, kind);
	vec__push(&kinds->all, kind);
	set__add(&kinds->by_type, hash, kind);
	return kind;
}

/* Orders.Refresh{lambda#1}: without its namespace and its parameters. */
static const char *name_method(struct object_kinds *kinds, uint64_t code)
{
	struct clr_runtime *runtime = kinds->runtime;
	uint64_t desc = precode__method(runtime->memory, code);
	char name[METHOD_NAME_SIZE];
	struct found_code found;
	const char *type;

	if (clr_runtime__open(runtime, CLR_CODE))
		return NULL;
	if (desc)
		method_desc__describe(&runtime->modules, desc, &found.method);
	else if (runtime_tables__find(&runtime->code, code, 0, &found) != TABLES_FOUND)
		return NULL;
	if (!*found.method.name || text__starts_with(found.method.name, "IL_STUB_"))
		return NULL;
	type = memrchr(found.method.type, '.', strcspn(found.method.type, "+["));
	method_name__spell(type ? type + 1 : found.method.type, found.method.name,
			   found.method.signature, name, sizeof(name));
	return object_kinds__intern(kinds, xstrndup(name, strcspn(name, "(")));
}

/* @words is its name as the runtime has it, where a '+' tells a nested type. */
static enum kind_role role_of(const struct object_kind *kind, const char *words)
{
	static const struct {
		const char *prefix;
		enum kind_role role;
	} roles[] = {
		{ "System.Threading.TimerQueueTimer", ROLE_TIMER },
		{ "System.Threading.TimerQueue", ROLE_TIMER_QUEUE },
		{ "System.Threading.CancellationTokenSource+CallbackNode", ROLE_CALLBACK },
		{ "System.Collections.Concurrent.ConcurrentQueueSegment`", ROLE_PART },
		{ "System.Collections.Generic.LinkedListNode`", ROLE_PART },
		{ "System.Collections.Generic.KeyValuePair`", ROLE_PLAIN },
		{ "System.Collections.", ROLE_COLLECTION },
		{ "System.Threading.Channels.", ROLE_COLLECTION },
		{ "System.Runtime.CompilerServices.ConditionalWeakTable`", ROLE_COLLECTION },
	};

	if (kind->code_offsets[0])
		return ROLE_COLLECTION;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (!text__starts_with(words, roles[i].prefix))
			continue;
		if (roles[i].role == ROLE_COLLECTION && words[strcspn(words, "+[")] == '+')
			return ROLE_PART;
		return clr_type__is_array(kind->type) ? ROLE_PLAIN : roles[i].role;
	}
	return ROLE_PLAIN;
}

/* The runtime makes a type for each shape of a suspended runtime-async method, without a name. */
static uint64_t named_type(struct clr_runtime *runtime, const struct clr_type *type)
{
	const struct clr_layout *layout = &runtime->layout;
	struct peek peek = { runtime->memory };
	bool is_continuation = layout->continuation_class &&
			       peek__u64(&peek, type->address + layout->type_canonical) ==
				       peek__u64(&peek, layout->continuation_class);

	return is_continuation && !peek.failed ? type->parent : type->address;
}

struct object_kind *object_kinds__describe(struct object_kinds *kinds, struct object_kind *kind)
{
	char words[sizeof((struct method_text){ 0 }.type)], name[METHOD_NAME_SIZE];
	struct strbuf out;

	if (kind->name)
		return kind;
	out = strbuf__over(words, sizeof(words));
	method_table__add_name(&kinds->runtime->modules, named_type(kinds->runtime, kind->type),
			       &out);
	kind->name = object_kinds__intern(
		kinds, xstrdup(type_name__spell(words, true, name, sizeof(name))));
	kind->short_name = object_kinds__intern(
		kinds, xstrdup(type_name__spell(words, false, name, sizeof(name))));
	kind->role = role_of(kind, words);
	kind->method = kind->code ? name_method(kinds, kind->code) : NULL;
	return kind;
}

/* Inside a struct, it is the field that holds the struct. */
const char *object_kinds__field(struct object_kinds *kinds, const struct object_kind *kind,
				uint64_t offset)
{
	struct clr_types *types = &kinds->runtime->types;
	const struct clr_field *nearest = NULL;
	struct clr_type *type = kind->type;
	char name[METHOD_NAME_SIZE];
	struct strbuf out = strbuf__over(name, sizeof(name));

	for (int depth = 0; type && depth < ANCESTOR_LIMIT; depth++) {
		if (!clr_types__read_fields(types, type))
			return NULL;
		vec_for_each(field, &type->fields)
			if (field->storage == STORAGE_INSTANCE &&
			    OBJECT_FIELDS + field->offset <= offset &&
			    (!nearest || field->offset > nearest->offset))
				nearest = field;
		type = clr_types__get(types, type->parent);
	}
	if (!nearest)
		return NULL;
	source_name__add_field(&out, nearest->name);
	return object_kinds__intern(kinds, xstrdup(name));
}
