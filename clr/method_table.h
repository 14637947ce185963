/* The runtime's record of a type, its MethodTable: where it is defined, and its name. */
#pragma once

#include "clr/modules.h"

/* In the first word of flags. With a component size, the low 16 bits hold that and no flags. */
enum {
	TYPE_GENERIC_MASK = 0x30,
	TYPE_VECTOR = 0x20000,
	TYPE_VALUE = 0x40000,
	TYPE_ARRAY = 0x80000,
	TYPE_CATEGORY_MASK = 0xc0000,
	TYPE_HAS_REFERENCES = 0x1000000,
};
#define TYPE_HAS_COMPONENT_SIZE 0x80000000

/* .NET 9 moved a type's module, its row and its statics. */
static inline bool clr_layout__has_old_types(const struct clr_layout *layout)
{
	return layout->version < 9;
}

/* The table that @type shares its fields and code with, which may be itself. */
uint64_t method_table__canonical(const struct clr_layout *layout, struct peek *peek, uint64_t type);

struct type_definition {
	uint64_t module;
	struct metadata *metadata; /* lent as by clr_modules__metadata() */
	uint32_t row;		   /* in TABLE_TYPE_DEF */
};

/* False for a type without metadata, such as an array. An emitted one needs LAYOUT_EMITTED. */
bool method_table__definition(struct clr_modules *modules, uint64_t type,
			      struct type_definition *definition);

/* Returns how many type arguments it has, and where their handles start. */
size_t method_table__arguments(const struct clr_layout *layout, struct peek *peek, uint64_t type,
			       uint64_t *handles);

/* In the runtime's words: Shop.Shelf`1[System.Int32][]. What cannot be read is UNKNOWN_TYPE. */
void method_table__add_name(struct clr_modules *modules, uint64_t type, struct strbuf *out);
/* As type_name__spell() gives it. Free the result. */
char *method_table__spell(struct clr_modules *modules, uint64_t type, bool with_namespace);
