#include "clr/code/method_desc.h"

#include "clr/metadata/pe_image.h"
#include "clr/metadata/signature.h"
#include "clr/metadata/type_text.h"

#define MODULE_LIMIT 2048
#define TYPE_DEPTH_LIMIT 32
#define TYPES_PER_METHOD_LIMIT 256
#define ROOT_DISTANCE_LIMIT (32u << 20)
#define PAGE 4096

#define METHOD_KIND_MASK 7
#define METHOD_KIND_DYNAMIC 7

#define TYPE_HAS_COMPONENT_SIZE 0x80000000
#define TYPE_GENERIC_MASK 0x30
#define TYPE_ARRAY_MASK 0xc0000
#define TYPE_ARRAY 0x80000
#define TYPE_VECTOR 0x20000
#define TYPE_HANDLE_NOT_A_TABLE 2
#define ARRAY_BASE_SIZE 24

/* Before .NET 9: which optional slots a MethodTable has, and whether one is its module. */
#define TYPE_SLOTS_MASK 0x0f
#define TYPE_SLOT_DISPATCH_MAP 0x02
#define TYPE_HAS_MODULE_SLOT 0x10

static uint64_t read_number(const struct method_descs *descs, uint64_t address, size_t size)
{
	uint64_t value = 0;

	return memory__read(descs->memory, address, &value, size) ? value : 0;
}

static uint64_t read_pointer(const struct method_descs *descs, uint64_t address)
{
	return memory__u64(descs->memory, address);
}

static void read_string(const struct method_descs *descs, uint64_t address, char *out, size_t size)
{
	out[descs->memory->read(descs->memory, address, out, size - 1)] = '\0';
}

/* A module's name points into its metadata, so the root is the nearest one before it. */
static uint64_t search_root(const struct method_descs *descs, uint64_t name)
{
	uint8_t bytes[PAGE + METADATA_MAGIC_SIZE];

	for (uint64_t page = name - name % PAGE; page && name - page < ROOT_DISTANCE_LIMIT;
	     page -= PAGE) {
		size_t size = descs->memory->read(descs->memory, page, bytes, sizeof(bytes));
		const uint8_t *root = memmem(bytes, size, METADATA_MAGIC, METADATA_MAGIC_SIZE);

		if (!size)
			break;
		if (root && page + (root - bytes) < name)
			return page + (root - bytes);
	}
	return 0;
}

static void read_metadata(const struct method_descs *descs, struct known_module *module)
{
	struct pe_image image;

	if (descs->layout->module_base) {
		if (pe_image__read(&image, descs->memory, module->identity))
			module->root = pe_image__metadata(&image);
		module->metadata = metadata__read(descs->memory, module->root);
		return;
	}
	module->root = search_root(descs, module->identity);
	module->metadata = metadata__read(descs->memory, module->root);
	if (module->metadata &&
	    module->identity - module->root >= metadata__size(module->metadata)) {
		metadata__unref(module->metadata);
		module->metadata = NULL;
	}
}

static struct known_module *find_module(struct method_descs *descs, uint64_t address)
{
	vec_for_each(module, &descs->modules) {
		if (module->address == address)
			return module;
	}
	if (descs->modules.count == MODULE_LIMIT)
		return &descs->modules.items[descs->evictions++ % MODULE_LIMIT];
	vec__push(&descs->modules, (struct known_module){ 0 });
	return &descs->modules.items[descs->modules.count - 1];
}

/* Good until the next call. */
static const struct metadata *module_metadata(struct method_descs *descs, uint64_t address)
{
	uint64_t identity = read_pointer(
		descs, address + (descs->layout->module_base ?: descs->layout->module_name));
	struct known_module *module;

	if (!identity)
		return NULL;
	module = find_module(descs, address);
	if (module->address != address || module->identity != identity ||
	    (module->metadata && !metadata__is_at(module->metadata, descs->memory, module->root))) {
		metadata__unref(module->metadata);
		*module = (struct known_module){ .address = address, .identity = identity };
		read_metadata(descs, module);
	}
	return module->metadata;
}

/*
 * Before .NET 9 the plain field is the module that owns the type's memory. Where another module
 * defines the type, that one is in the next free slot: two are fixed, the rest follow the vtable.
 */
static uint64_t defining_module(const struct method_descs *descs, uint64_t type)
{
	const struct runtime_layout *layout = descs->layout;
	uint64_t canonical, flags, virtuals, slot;

	if (layout->version >= 9)
		return read_pointer(descs, type + layout->type_module);
	canonical = read_pointer(descs, type + layout->type_canonical);
	if (canonical & 3)
		type = canonical & ~3ULL;
	flags = read_number(descs, type + layout->type_flags2, 2);
	if (!(flags & TYPE_HAS_MODULE_SLOT))
		return read_pointer(descs, type + layout->type_module);
	flags &= TYPE_SLOTS_MASK;
	slot = flags == TYPE_SLOT_DISPATCH_MAP ? 0 : __builtin_popcountll(flags);
	virtuals = read_number(descs, type + layout->type_flags2 + 4, 2);
	if (slot > 1)
		slot += howmany(virtuals, 8);
	return read_pointer(descs, type + layout->type_instantiation + 8 * slot);
}

struct type_walk {
	struct method_descs *descs;
	struct strbuf out;
	int depth, steps;
};

static void add_type(struct type_walk *walk, uint64_t type);

/* A type has one dictionary for each generic type in its ancestry. Its own comes last. */
static void add_arguments(struct type_walk *walk, uint64_t type)
{
	const struct method_descs *descs = walk->descs;
	uint32_t flags = read_number(descs, type + descs->layout->type_flags, 4);
	uint64_t dictionaries, arguments;
	struct {
		uint16_t dictionaries, arguments;
	} count;

	if (flags & TYPE_HAS_COMPONENT_SIZE || !(flags & TYPE_GENERIC_MASK))
		return;
	dictionaries = read_pointer(descs, type + descs->layout->type_instantiation);
	if (!memory__read(descs->memory, dictionaries - sizeof(count), &count, sizeof(count)))
		return;
	arguments = read_pointer(descs, dictionaries + 8ULL * count.dictionaries - 8);
	strbuf__add(&walk->out, "[");
	for (uint64_t i = 0; i < MIN(count.arguments, TYPE_ARGUMENT_LIMIT); i++) {
		strbuf__add(&walk->out, i ? "," : "");
		add_type(walk, read_pointer(descs, arguments + 8 * i));
	}
	strbuf__add(&walk->out, "]");
}

static void add_array(struct type_walk *walk, uint64_t type, bool vector)
{
	const struct method_descs *descs = walk->descs;
	/* An array's header grows by a length and a lower bound for each dimension. */
	uint32_t rank =
		(read_number(descs, type + descs->layout->type_base_size, 4) - ARRAY_BASE_SIZE) / 8;

	add_type(walk, read_pointer(descs, type + descs->layout->type_instantiation));
	strbuf__add(&walk->out, "[");
	for (rank = vector ? 1 : MIN(rank, ARRAY_RANK_LIMIT); rank > 1; rank--)
		strbuf__add(&walk->out, ",");
	strbuf__add(&walk->out, "]");
}

static void add_named(struct type_walk *walk, uint64_t type)
{
	struct method_descs *descs = walk->descs;
	const struct metadata *metadata = module_metadata(descs, defining_module(descs, type));
	bool narrow = descs->layout->version < 9;
	uint32_t row =
		read_number(descs, type + descs->layout->type_flags2, 4) >> (narrow ? 16 : 8);

	/* A narrow row that is all ones did not fit. */
	if (!metadata || !row || (narrow && row == UINT16_MAX))
		strbuf__add(&walk->out, UNKNOWN_TYPE);
	else
		metadata__add_type_name(metadata, TABLE_TYPE_DEF, row, &walk->out);
	add_arguments(walk, type);
}

static void add_type(struct type_walk *walk, uint64_t type)
{
	uint32_t flags;

	if (type & TYPE_HANDLE_NOT_A_TABLE || walk->depth == TYPE_DEPTH_LIMIT ||
	    ++walk->steps > TYPES_PER_METHOD_LIMIT) {
		strbuf__add(&walk->out, UNKNOWN_TYPE);
		return;
	}
	walk->depth++;
	flags = read_number(walk->descs, type + walk->descs->layout->type_flags, 4);
	if ((flags & TYPE_ARRAY_MASK) == TYPE_ARRAY)
		add_array(walk, type, flags & TYPE_VECTOR);
	else
		add_named(walk, type);
	walk->depth--;
}

/* MethodDescs lie in chunks, which hold their type and the high bits of their rows. */
void method_descs__describe(struct method_descs *descs, uint64_t address,
			    struct method_text *method)
{
	const struct runtime_layout *layout = descs->layout;
	uint64_t index = read_number(descs, address + layout->method_chunk_index, 1);
	uint64_t chunk = address - index * layout->method_alignment - layout->chunk_size;
	uint64_t type = read_pointer(descs, chunk + layout->chunk_type);
	uint32_t bits = layout->token_remainder_bits, row;
	struct type_walk walk = { .descs = descs };

	method_text__clear(method);
	if ((read_number(descs, address + layout->method_flags, 2) & METHOD_KIND_MASK) ==
	    METHOD_KIND_DYNAMIC) {
		read_string(descs, read_pointer(descs, address + layout->method_dynamic_name),
			    method->name, sizeof(method->name));
		return;
	}
	row = read_number(descs, chunk + layout->chunk_token_range, 2) << bits & 0xffffff;
	row |= read_number(descs, address + layout->method_token, 2) & ((1u << bits) - 1);
	if (!signature__describe_method(module_metadata(descs, defining_module(descs, type)),
					TABLE_METHOD_DEF, row, method))
		return;
	walk.out = (struct strbuf){ method->type, sizeof(method->type), strlen(method->type) };
	add_arguments(&walk, type);
}

void method_descs__free(struct method_descs *descs)
{
	vec_for_each(module, &descs->modules)
		metadata__unref(module->metadata);
	vec__free(&descs->modules);
}
