#include "clr/heap/static_index.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "clr/heap/loader.h"
#include "clr/heap/statics.h"
#include "clr/metadata/source_name.h"

#define STATIC_LIMIT (1u << 18)

/* The address of a static that holds a reference to a class; 0 for any other @field. */
static uint64_t address_of(const struct clr_types *types, struct clr_type *type,
			   const struct clr_field *field)
{
	if (field->storage != STORAGE_STATIC || field->element != ELEMENT_CLASS)
		return 0;
	return clr_static__address(types, &(struct peek){ types->modules->memory }, type, field);
}

/* Its types and its metadata are kept for no longer than this takes: they can be unloaded. */
static void add_module(struct static_index *index, struct clr_modules modules, uint64_t module,
		       int64_t deadline_ns)
{
	struct clr_types types = { &modules };
	struct loaded tables = { 0 };

	loader__types(&types, module, &tables);
	vec_for_each(table, &tables.all) {
		struct clr_type *type = clr_types__get(&types, *table);

		if (clock__monotonic() >= deadline_ns)
			break;
		if (!type || !clr_types__read_fields(&types, type))
			continue;
		vec_for_each(field, &type->fields) {
			struct indexed_static slot = { address_of(&types, type, field), *table,
						       field->row };

			if (slot.address && index->all.count < STATIC_LIMIT)
				vec__push(&index->all, slot);
		}
	}
	vec__free(&tables.all);
	clr_types__close(&types);
	clr_modules__free(&modules);
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct indexed_static *)a)->address,
		       ((const struct indexed_static *)b)->address);
}

void static_index__build(struct static_index *index, const struct clr_types *types,
			 int64_t deadline_ns)
{
	struct page_cache cache = page_cache__over(types->modules->memory);
	struct loaded modules = { 0 };

	index->all.count = 0;
	loader__modules(types, &modules);
	vec_for_each(module, &modules.all)
		if (clock__monotonic() < deadline_ns)
			add_module(index,
				   (struct clr_modules){ &cache.memory, types->modules->layout },
				   *module, deadline_ns);
	vec__sort(&index->all, compare_addresses);
	vec__free(&modules.all);
	page_cache__free(&cache);
}

const struct indexed_static *static_index__find(const struct static_index *index,
						const struct memory *memory, uint64_t object)
{
	vec_for_each(slot, &index->all)
		if (object && peek__u64(&(struct peek){ memory }, slot->address) == object)
			return slot;
	return NULL;
}

char *indexed_static__name(const struct indexed_static *slot, struct clr_modules *modules)
{
	struct clr_types types = { modules };
	struct clr_type *type = clr_types__get(&types, slot->type);
	char text[METHOD_NAME_SIZE], *owner, *name = NULL;
	struct strbuf out = strbuf__over(text, sizeof(text));

	if (type && clr_types__read_fields(&types, type)) {
		vec_for_each(field, &type->fields) {
			if (field->row != slot->row ||
			    address_of(&types, type, field) != slot->address)
				continue;
			owner = method_table__spell(modules, slot->type, false);
			source_name__add_field(&out, field->name);
			name = xasprintf("%s.%s", owner, text);
			free(owner);
			break;
		}
	}
	clr_types__close(&types);
	return name;
}
