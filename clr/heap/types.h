/* The types of objects: their sizes, ancestry and fields, each read once. */
#pragma once

#include "base/set.h"
#include "clr/metadata/signature.h"
#include "clr/method_table.h"

/* An object starts with its MethodTable, whose low bits the GC borrows. */
#define OBJECT_TYPE_MASK (~7ULL)
#define OBJECT_FIELDS 8
/* In an array or a string. */
#define OBJECT_LENGTH 8
#define STRING_CHARACTERS 12
/* The word before an object counts towards its size. */
#define OBJECT_HEADER_SIZE 8

enum field_storage {
	STORAGE_INSTANCE,
	STORAGE_STATIC,
	STORAGE_THREAD_STATIC,
	STORAGE_IMAGE,
};

struct clr_field {
	const char *name; /* as in the metadata */
	uint32_t row;
	uint32_t offset; /* from the first field, or from the base of the statics */
	/* An enum has that of its number, and every reference is ELEMENT_CLASS. */
	enum element_type element;
	enum field_storage storage;
};

struct clr_type {
	uint64_t address, parent;
	uint32_t flags;
	uint32_t base_size, component_size; /* the second is 0 unless it is an array or a string */

	/* By clr_types__read_fields(). */
	bool has_read_fields;
	struct type_definition definition; /* it holds a reference to the metadata */
	VEC(struct clr_field) fields;	   /* its own, without those of its parents */

	/* Of its numbers and of its references, once they are known never to move. */
	uint64_t static_bases[2];
};

struct clr_types {
	struct clr_modules *modules; /* their layout has LAYOUT_FIELDS */
	struct set known;
	const struct clr_type *string, *free_space;
	struct type_definition core_library; /* System.String's */
	VEC(struct core_type {
		const char *name;
		uint32_t row;
		uint64_t loaded; /* its MethodTable, which is never unloaded; 0 until then */
	})
	core_types;
};

/* Checks the layout against types whose shape is known. Returns 0, -EAGAIN or -ENOTSUP. */
int clr_types__open(struct clr_types *types, struct clr_modules *modules,
		    struct clr_problem *problem);
void clr_types__close(struct clr_types *types);

/*
 * NULL unless @address is a MethodTable. The answer is kept, so a caller that lasts may ask only
 * about types that cannot be unloaded.
 */
struct clr_type *clr_types__get(struct clr_types *types, uint64_t address);

/* False if it has no metadata, or if what the runtime holds does not agree with that. */
bool clr_types__read_fields(struct clr_types *types, struct clr_type *type);
/* Looks in its parents too, and sets *@owner, unless that is NULL, to the one that has it. */
const struct clr_field *clr_types__find_field(struct clr_types *types, struct clr_type *type,
					      const char *name, struct clr_type **owner);

/* The MethodTable of a TypeDef row; 0 if it has not been loaded. */
uint64_t clr_types__loaded(const struct clr_types *types, struct peek *peek, uint64_t module,
			   uint32_t row);
/* The same for System.Private.CoreLib, by @name, which must last. 0 also if it was trimmed away. */
uint64_t clr_types__loaded_core(struct clr_types *types, struct peek *peek, const char *name);

/* A struct static is boxed, so its slot holds a reference too. */
static inline bool clr_field__static_is_reference(const struct clr_field *field)
{
	return field->element == ELEMENT_CLASS || field->element == ELEMENT_VALUE_TYPE;
}

static inline bool clr_type__is_array(const struct clr_type *type)
{
	return (type->flags & TYPE_CATEGORY_MASK) == TYPE_ARRAY;
}

static inline bool clr_type__is_value(const struct clr_type *type)
{
	return (type->flags & TYPE_CATEGORY_MASK) == TYPE_VALUE;
}

/* What an object of it takes on the heap. @length counts only with a component size. */
static inline uint64_t clr_type__object_size(const struct clr_type *type, uint32_t length)
{
	return (type->base_size + (uint64_t)type->component_size * length + 7) & ~7ULL;
}
