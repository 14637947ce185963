#include "clr/heap/types.h"

#include <errno.h>

#include "base/text.h"

#define TYPE_LIMIT (1u << 20)
#define FIELD_LIMIT 65536
#define ANCESTOR_LIMIT 256
#define MAP_BLOCK_LIMIT 64
#define MAP_FLAGS_MASK 7ULL
#define STRING_BASE_SIZE 22
#define FREE_SPACE_BASE_SIZE 24
#define FIRST_VERSION_WITH_WHOLE_ROWS 8

/* The runtime's FieldDesc, which has had this shape since .NET Framework. */
struct field_desc {
	uint64_t owner;
	uint32_t row_and_flags;
	uint32_t offset : 27, element : 5;
};

enum {
	FIELD_ROW_MASK = 0xffffff,
	FIELD_IS_STATIC = 1 << 24,
	FIELD_IS_THREAD_STATIC = 1 << 25,
	FIELD_IS_IN_IMAGE = 1 << 26,
	/* Up to .NET 7 a hash of the name shares the row's bits, unless the row needs them. */
	FIELD_PACKED_ROW_MASK = 0x1ffff,
	FIELD_HAS_WHOLE_ROW = 1 << 30,
};

static uint64_t class_of(const struct clr_layout *layout, struct peek *peek, uint64_t type)
{
	return peek__u64(peek,
			 method_table__canonical(layout, peek, type) + layout->type_canonical);
}

/* An EEClass points back to its table, but for the one that runtime-async continuations share. */
static bool is_method_table(const struct clr_layout *layout, struct peek *peek, uint64_t type)
{
	uint64_t class = class_of(layout, peek, type);

	if (peek__u64(peek, class + layout->class_type) ==
	    method_table__canonical(layout, peek, type))
		return true;
	return layout->continuation_class && class == peek__u64(peek, layout->continuation_class);
}

static struct clr_type *add(struct clr_types *types, struct peek *peek, uint64_t address)
{
	const struct clr_layout *layout = types->modules->layout;
	struct clr_type type = {
		.address = address,
		.parent = peek__u64(peek, address + layout->type_parent),
		.flags = peek__u32(peek, address + layout->type_flags),
		.base_size = peek__u32(peek, address + layout->type_base_size),
	}, *kept;

	if (peek->failed || types->known.count == TYPE_LIMIT)
		return NULL;
	type.component_size = type.flags & TYPE_HAS_COMPONENT_SIZE ? (uint16_t)type.flags : 0;
	kept = memcpy(xcalloc(1, sizeof(type)), &type, sizeof(type));
	set__add(&types->known, set__hash_word(address), kept);
	return kept;
}

struct clr_type *clr_types__get(struct clr_types *types, uint64_t address)
{
	struct peek peek = { types->modules->memory };
	struct clr_type *type;

	set_for_each_match(type, &types->known, set__hash_word(address))
		if (type->address == address)
			return type;
	if (!address || address & ~OBJECT_TYPE_MASK ||
	    !is_method_table(types->modules->layout, &peek, address))
		return NULL;
	return add(types, &peek, address);
}

static uint32_t row_of(const struct clr_layout *layout, const struct field_desc *desc)
{
	bool is_whole = layout->version >= FIRST_VERSION_WITH_WHOLE_ROWS ||
			desc->row_and_flags & FIELD_HAS_WHOLE_ROW;

	return desc->row_and_flags & (is_whole ? FIELD_ROW_MASK : FIELD_PACKED_ROW_MASK);
}

static enum field_storage storage_of(const struct field_desc *desc)
{
	if (desc->row_and_flags & FIELD_IS_IN_IMAGE)
		return STORAGE_IMAGE;
	if (desc->row_and_flags & FIELD_IS_THREAD_STATIC)
		return STORAGE_THREAD_STATIC;
	return desc->row_and_flags & FIELD_IS_STATIC ? STORAGE_STATIC : STORAGE_INSTANCE;
}

/* There is one FieldDesc for each field in the metadata that is no constant. */
static bool read_field_descs(const struct clr_types *types, struct clr_type *type)
{
	const struct clr_layout *layout = types->modules->layout;
	const struct metadata *metadata = type->definition.metadata;
	uint32_t first = metadata__first_field(metadata, type->definition.row);
	uint32_t end = metadata__first_field(metadata, type->definition.row + 1);
	struct peek peek = { types->modules->memory };
	struct field_desc *descs;
	size_t count = 0;

	if (end - first > FIELD_LIMIT)
		return false;
	for (uint32_t row = first; row < end; row++)
		count += !metadata__field(metadata, row).is_constant;
	if (!count)
		return true;
	descs = xcalloc(count, sizeof(*descs));
	peek__bytes(&peek,
		    peek__u64(&peek, class_of(layout, &peek, type->address) + layout->class_fields),
		    descs, count * sizeof(*descs));
	for (const struct field_desc *desc = descs; desc < descs + count; desc++) {
		uint32_t row = row_of(layout, desc);

		if (peek.failed || row < first || row >= end)
			break;
		vec__push(&type->fields,
			  (struct clr_field){ metadata__field(metadata, row).name, row,
					      desc->offset, desc->element, storage_of(desc) });
	}
	free(descs);
	return type->fields.count == count;
}

static void forget_fields(struct clr_type *type)
{
	metadata__unref(type->definition.metadata);
	type->definition.metadata = NULL;
	vec__free(&type->fields);
}

bool clr_types__read_fields(struct clr_types *types, struct clr_type *type)
{
	struct type_definition definition;

	if (!type->has_read_fields && type != types->free_space && !clr_type__is_array(type) &&
	    method_table__definition(types->modules, type->address, &definition)) {
		type->definition = definition;
		metadata__ref(definition.metadata);
		if (!read_field_descs(types, type))
			forget_fields(type);
	}
	type->has_read_fields = true;
	return type->definition.metadata;
}

const struct clr_field *clr_types__find_field(struct clr_types *types, struct clr_type *type,
					      const char *name, struct clr_type **owner)
{
	for (int depth = 0; type && depth < ANCESTOR_LIMIT; depth++) {
		clr_types__read_fields(types, type);
		vec_for_each(field, &type->fields) {
			if (!text__equal(field->name, name))
				continue;
			if (owner)
				*owner = type;
			return field;
		}
		type = clr_types__get(types, type->parent);
	}
	return NULL;
}

/* The map is a chain of arrays, which together are indexed by row. */
uint64_t clr_types__loaded(const struct clr_types *types, struct peek *peek, uint64_t module,
			   uint32_t row)
{
	const struct clr_layout *layout = types->modules->layout;
	uint64_t block = module + layout->module_types;

	for (int seen = 0; block && seen < MAP_BLOCK_LIMIT; seen++) {
		uint32_t count = peek__u32(peek, block + layout->map_count);

		if (row < count)
			return peek__u64(peek,
					 peek__u64(peek, block + layout->map_table) + 8ULL * row) &
			       ~MAP_FLAGS_MASK;
		row -= count;
		block = peek__u64(peek, block + layout->map_next);
	}
	peek->failed = true;
	return 0;
}

static struct core_type *find_core_type(struct clr_types *types, const char *name)
{
	vec_for_each(known, &types->core_types)
		if (text__equal(known->name, name))
			return known;
	vec__push(&types->core_types,
		  (struct core_type){ name,
				      metadata__find_type(types->core_library.metadata, name) });
	return &types->core_types.items[types->core_types.count - 1];
}

uint64_t clr_types__loaded_core(struct clr_types *types, struct peek *peek, const char *name)
{
	struct core_type *type = find_core_type(types, name);

	if (type->row && !type->loaded)
		type->loaded =
			clr_types__loaded(types, peek, types->core_library.module, type->row);
	return peek->failed ? 0 : type->loaded;
}

static bool has_field_at(struct clr_types *types, struct clr_type *type, const char *name,
			 uint32_t offset)
{
	const struct clr_field *field = clr_types__find_field(types, type, name, NULL);

	return field && OBJECT_FIELDS + field->offset == offset;
}

/* Between them these use every offset in LAYOUT_TYPES and LAYOUT_FIELDS but those of statics. */
static const char *find_fault(struct clr_types *types, struct clr_type *string)
{
	const struct clr_type *free_space = types->free_space;
	struct peek peek = { types->modules->memory };
	uint32_t last_row;

	if (!string || string->base_size != STRING_BASE_SIZE || string->component_size != 2 ||
	    !free_space || free_space->base_size != FREE_SPACE_BASE_SIZE ||
	    free_space->component_size != 1)
		return "its MethodTables";
	if (!clr_types__read_fields(types, string) ||
	    !has_field_at(types, string, "_stringLength", OBJECT_LENGTH) ||
	    !has_field_at(types, string, "_firstChar", STRING_CHARACTERS))
		return "the fields of System.String";
	types->core_library = string->definition;
	last_row = metadata__rows(string->definition.metadata, TABLE_TYPE_DEF);
	clr_types__loaded(types, &peek, string->definition.module, last_row);
	if (clr_types__loaded_core(types, &peek, "System.String") != string->address ||
	    clr_types__loaded_core(types, &peek, "System.Object") != string->parent)
		return "its loaded types";
	return NULL;
}

int clr_types__open(struct clr_types *types, struct clr_modules *modules,
		    struct clr_problem *problem)
{
	struct peek peek = { modules->memory };
	uint64_t string_address = peek__u64(&peek, modules->layout->string_type);
	uint64_t free_address = peek__u64(&peek, modules->layout->free_type);
	struct clr_type *string;
	const char *fault;

	*types = (struct clr_types){ .modules = modules };
	if (!string_address || !free_address)
		return -EAGAIN;
	/* The table of free space has no class to vouch for it. */
	types->free_space = add(types, &peek, free_address);
	types->string = string = clr_types__get(types, string_address);
	fault = find_fault(types, string);
	if (!fault)
		return 0;
	clr_types__close(types);
	return clr_problem__set(problem, "%s are not laid out as clrbpf expects", fault);
}

void clr_types__close(struct clr_types *types)
{
	for (size_t i = 0; i < types->known.capacity; i++) {
		struct clr_type *type = types->known.slots[i].item;

		if (type)
			forget_fields(type);
		free(type);
	}
	set__free(&types->known);
	vec__free(&types->core_types);
	*types = (struct clr_types){ 0 };
}
