/* The loaded types by name, and through that the types of fields. Needs CLR_LOADER. */
#pragma once

#include "clr/heap/loader.h"

#define CANONICAL_TYPE "System.__Canon"

struct named_type {
	struct clr_type *type;
	char *words;			 /* as method_table__add_name() gives them */
	char *name, *short_name;	 /* as spelled, with its namespace and without */
	struct named_type **field_types; /* those asked for so far */
};

struct type_index {
	struct clr_types *types;
	struct loaded modules;
	VEC(struct named_type *) all;
	struct set by_address, by_words;
};

/* False if the runtime's lists cannot be read by @deadline_ns. Either way, close it. */
bool type_index__open(struct type_index *index, struct clr_types *types, int64_t deadline_ns);
void type_index__close(struct type_index *index);

/* NULL unless @address is a MethodTable. One that was loaded later is added. */
struct named_type *type_index__at(struct type_index *index, uint64_t address);

/*
 * The type of a field of @owner that holds no reference, or NULL. A generic struct that no code has
 * used yet has only its shared form, with __Canon for each class among its arguments.
 */
struct named_type *type_index__of_field(struct type_index *index, struct named_type *owner,
					const struct clr_field *field);
