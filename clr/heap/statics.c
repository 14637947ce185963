#include "clr/heap/statics.h"

#define STATICS_NOT_INITIALISED 1ULL
#define ARRAY_ELEMENTS 16

/* From .NET 9 on this comes just before a type's auxiliary data. */
struct dynamic_statics_info {
	uint64_t references, numbers, type;
};

/* Before that, each module has one of these, with its types' numbers after it. */
struct domain_local_module {
	uint64_t assembly, dynamic_entries, dynamic_count, index, references;
};

struct dynamic_class_info {
	uint64_t entry; /* starts with the base of the references; the numbers count from it too */
	uint32_t flags;
};

enum {
	OLD_STATICS_DYNAMIC = 2,
	OLD_STATICS_GENERIC = 4,
	OLD_TYPE_SLOTS_MASK = 0x1f,
	OLD_TYPE_FIXED_SLOTS = 2,
	CLASS_IS_COLLECTIBLE = 8,
};

/* A TLSIndex. The first types to ask get a place in each thread's own data, the rest an array. */
enum {
	INDEX_OFFSET_MASK = 0xffffff,
	INDEX_KIND_SHIFT = 24,
	INDEX_IN_ARRAY = 0,
	INDEX_DIRECT = 2,
};

static uint64_t base_by_type(const struct clr_layout *layout, struct peek *peek,
			     const struct clr_type *type, bool of_references)
{
	uint64_t auxiliary = peek__u64(peek, type->address + layout->type_auxiliary);
	struct dynamic_statics_info info;

	peek__bytes(peek, auxiliary - sizeof(info), &info, sizeof(info));
	if (info.type != type->address) {
		peek->failed = true;
		return 0;
	}
	return (of_references ? info.references : info.numbers) & ~STATICS_NOT_INITIALISED;
}

/* A generic type's index is in its first optional member, after its vtable and its spare slots. */
static uint32_t dynamic_index(const struct clr_layout *layout, struct peek *peek, uint64_t type)
{
	int slots = __builtin_popcount(peek__u16(peek, type + layout->type_flags2) &
				       OLD_TYPE_SLOTS_MASK);
	uint64_t words = howmany(peek__u16(peek, type + layout->type_virtual_count), 8) +
			 MAX(slots - OLD_TYPE_FIXED_SLOTS, 0);

	return peek__u32(peek, type + layout->type_size + 8 * words + 8);
}

static uint64_t base_by_module(const struct clr_layout *layout, struct peek *peek,
			       const struct clr_type *type, bool of_references)
{
	uint64_t module = peek__u64(peek, type->address + layout->type_module);
	uint64_t address = peek__u64(peek, module + layout->module_statics);
	uint32_t flags = type->component_size ? 0 : type->flags;
	struct domain_local_module local;
	struct dynamic_class_info class;
	uint32_t index;

	peek__bytes(peek, address, &local, sizeof(local));
	if (!(flags & (OLD_STATICS_DYNAMIC | OLD_STATICS_GENERIC)))
		return of_references ? local.references : address;
	/* The index of a type that was emitted, or can be unloaded, is packed into its class. */
	if (!(flags & OLD_STATICS_GENERIC)) {
		peek->failed = true;
		return 0;
	}
	index = dynamic_index(layout, peek, type->address);
	if (index >= local.dynamic_count)
		return 0;
	peek__bytes(peek, local.dynamic_entries + index * sizeof(class), &class, sizeof(class));
	peek->failed |= class.flags & CLASS_IS_COLLECTIBLE;
	return class.entry && of_references ? peek__u64(peek, class.entry) : class.entry;
}

uint64_t clr_static__address(const struct clr_types *types, struct peek *peek,
			     struct clr_type *type, const struct clr_field *field)
{
	const struct clr_layout *layout = types->modules->layout;
	bool is_reference = clr_field__static_is_reference(field);
	uint64_t base = type->static_bases[is_reference];

	if (!base)
		base = clr_layout__has_old_types(layout)
			       ? base_by_module(layout, peek, type, is_reference)
			       : base_by_type(layout, peek, type, is_reference);
	if (!base || peek->failed)
		return 0;
	/* Those of the core library are read every second, and are never unloaded or moved. */
	if (type->definition.module == types->core_library.module &&
	    !(type->flags & TYPE_GENERIC_MASK))
		type->static_bases[is_reference] = base;
	return base + field->offset;
}

struct thread_static thread_static__find(struct clr_types *types, struct peek *peek,
					 struct clr_type *type, const char *field)
{
	const struct clr_layout *layout = types->modules->layout;
	const struct clr_field *found = clr_types__find_field(types, type, field, NULL);
	uint64_t info;
	uint32_t index;

	peek->failed |= type && (!found || found->storage != STORAGE_THREAD_STATIC);
	if (!type || !found)
		return (struct thread_static){ 0 };
	info = peek__u64(peek, type->address + layout->type_auxiliary) -
	       layout->thread_statics_info;
	index = peek__u32(peek, info + layout->thread_statics_index);
	return (struct thread_static){ index == UINT32_MAX ? 0 : index, found->offset };
}

bool thread_static__can_move(struct thread_static variable)
{
	return variable.index && variable.index >> INDEX_KIND_SHIFT == INDEX_IN_ARRAY;
}

uint64_t thread_static__address(struct thread_static variable, const struct clr_layout *layout,
				struct peek *peek, uint64_t thread)
{
	uint64_t data = variable.index ? peek__u64(peek, thread + layout->thread_statics) : 0, base;
	uint32_t offset = variable.index & INDEX_OFFSET_MASK;

	if (data && variable.index >> INDEX_KIND_SHIFT == INDEX_DIRECT)
		return data + offset + variable.offset;
	if (!data || !thread_static__can_move(variable) ||
	    offset >= peek__u32(peek, data + layout->locals_count))
		return 0;
	base = peek__u64(peek, peek__u64(peek, data + layout->locals_array) + ARRAY_ELEMENTS +
				       (offset - layout->locals_first_index) * sizeof(base));
	return base ? base + variable.offset : 0;
}
