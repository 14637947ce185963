#include "clr/method_table.h"

#include "clr/metadata/signature.h"
#include "clr/metadata/type_text.h"

#define TYPE_DEPTH_LIMIT 32
#define TYPES_PER_NAME_LIMIT 256
#define TYPE_HANDLE_NOT_A_TABLE 2
#define CANONICAL_TAG_MASK 3ULL
#define ARRAY_BASE_SIZE 24

/* Before .NET 9: which optional slots a MethodTable has, and whether one is its module. */
#define TYPE_SLOTS_MASK 0x0f
#define TYPE_SLOT_DISPATCH_MAP 0x02
#define TYPE_HAS_MODULE_SLOT 0x10

uint64_t method_table__canonical(const struct clr_layout *layout, struct peek *peek, uint64_t type)
{
	uint64_t class_or_table = peek__u64(peek, type + layout->type_canonical);

	return class_or_table & CANONICAL_TAG_MASK ? class_or_table & ~CANONICAL_TAG_MASK : type;
}

/*
 * Before .NET 9 the plain field is the module that owns the type's memory. Where another module
 * defines the type, that one is in the next free slot: two are fixed, the rest follow the vtable.
 */
static uint64_t defining_module(const struct clr_layout *layout, struct peek *peek, uint64_t type)
{
	uint64_t flags, slot;

	if (!clr_layout__has_old_types(layout))
		return peek__u64(peek, type + layout->type_module);
	type = method_table__canonical(layout, peek, type);
	flags = peek__u16(peek, type + layout->type_flags2);
	if (!(flags & TYPE_HAS_MODULE_SLOT))
		return peek__u64(peek, type + layout->type_module);
	flags &= TYPE_SLOTS_MASK;
	slot = flags == TYPE_SLOT_DISPATCH_MAP ? 0 : __builtin_popcountll(flags);
	if (slot > 1)
		slot += howmany(peek__u16(peek, type + layout->type_virtual_count), 8);
	return peek__u64(peek, type + layout->type_instantiation + 8 * slot);
}

bool method_table__definition(struct clr_modules *modules, uint64_t type,
			      struct type_definition *definition)
{
	bool is_narrow = clr_layout__has_old_types(modules->layout);
	struct peek peek = { modules->memory };

	*definition = (struct type_definition){
		.module = defining_module(modules->layout, &peek, type),
		.row = peek__u32(&peek, type + modules->layout->type_flags2) >>
		       (is_narrow ? 16 : 8),
	};
	/* A narrow row that is all ones did not fit. */
	if (peek.failed || !definition->row || (is_narrow && definition->row == UINT16_MAX))
		return false;
	definition->metadata = clr_modules__metadata(modules, definition->module);
	return definition->metadata &&
	       definition->row <= metadata__rows(definition->metadata, TABLE_TYPE_DEF);
}

/* A type has one dictionary for each generic type in its ancestry. Its own comes last. */
size_t method_table__arguments(const struct clr_layout *layout, struct peek *peek, uint64_t type,
			       uint64_t *handles)
{
	uint32_t flags = peek__u32(peek, type + layout->type_flags);
	uint64_t dictionaries;
	struct {
		uint16_t dictionaries, arguments;
	} count;

	*handles = 0;
	if (flags & TYPE_HAS_COMPONENT_SIZE || !(flags & TYPE_GENERIC_MASK))
		return 0;
	dictionaries = peek__u64(peek, type + layout->type_instantiation);
	peek__bytes(peek, dictionaries - sizeof(count), &count, sizeof(count));
	*handles = peek__u64(peek, dictionaries + 8ULL * count.dictionaries - 8);
	return MIN(count.arguments, TYPE_ARGUMENT_LIMIT);
}

struct name_walk {
	struct clr_modules *modules;
	struct strbuf *out;
	int depth, steps;
};

static void add_type(struct name_walk *walk, uint64_t type);

static void add_array(struct name_walk *walk, uint64_t type, bool is_vector)
{
	const struct clr_layout *layout = walk->modules->layout;
	struct peek peek = { walk->modules->memory };
	/* An array's header grows by a length and a lower bound for each dimension. */
	uint32_t rank = (peek__u32(&peek, type + layout->type_base_size) - ARRAY_BASE_SIZE) / 8;

	add_type(walk, peek__u64(&peek, type + layout->type_instantiation));
	strbuf__add(walk->out, "[");
	for (rank = is_vector ? 1 : MIN(rank, ARRAY_RANK_LIMIT); rank > 1; rank--)
		strbuf__add(walk->out, ",");
	strbuf__add(walk->out, "]");
}

static void add_named(struct name_walk *walk, uint64_t type)
{
	struct peek peek = { walk->modules->memory };
	struct type_definition definition;
	uint64_t handles;
	size_t count = method_table__arguments(walk->modules->layout, &peek, type, &handles);

	if (method_table__definition(walk->modules, type, &definition))
		metadata__add_type_name(definition.metadata, TABLE_TYPE_DEF, definition.row,
					walk->out);
	else
		strbuf__add(walk->out, UNKNOWN_TYPE);
	for (size_t i = 0; i < count; i++) {
		strbuf__add(walk->out, i ? "," : "[");
		add_type(walk, peek__u64(&peek, handles + 8 * i));
	}
	strbuf__add(walk->out, count ? "]" : "");
}

static void add_type(struct name_walk *walk, uint64_t type)
{
	struct peek peek = { walk->modules->memory };
	uint32_t flags = peek__u32(&peek, type + walk->modules->layout->type_flags);

	if (peek.failed || type & TYPE_HANDLE_NOT_A_TABLE || walk->depth == TYPE_DEPTH_LIMIT ||
	    ++walk->steps > TYPES_PER_NAME_LIMIT) {
		strbuf__add(walk->out, UNKNOWN_TYPE);
		return;
	}
	walk->depth++;
	if ((flags & TYPE_CATEGORY_MASK) == TYPE_ARRAY)
		add_array(walk, type, flags & TYPE_VECTOR);
	else
		add_named(walk, type);
	walk->depth--;
}

void method_table__add_name(struct clr_modules *modules, uint64_t type, struct strbuf *out)
{
	add_type(&(struct name_walk){ modules, out }, type);
}

char *method_table__spell(struct clr_modules *modules, uint64_t type, bool with_namespace)
{
	char words[sizeof((struct method_text){ 0 }.type)], name[METHOD_NAME_SIZE];
	struct strbuf out = strbuf__over(words, sizeof(words));

	method_table__add_name(modules, type, &out);
	return xstrdup(type_name__spell(words, with_namespace, name, sizeof(name)));
}
