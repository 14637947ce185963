/*
 * Objects and their fields, by name. Offsets differ between versions, and names seldom do.
 *
 * A GC can move any object, so a query is good only if none ran meanwhile: see
 * gc_heap__between_collections(). Like a peek, it fails as a whole.
 */
#pragma once

#include "clr/heap/types.h"

struct clr_query {
	struct clr_types *types;
	struct peek peek;
	const char *missing; /* the field whose absence made it fail, if that did */
	size_t steps;	     /* bounded, so that no loop over a hostile heap is endless */
};

/* An object, or a struct inside one. All zeroes is null, which has no fields to read. */
struct clr_object {
	struct clr_type *type;
	uint64_t fields; /* where the first of them is */
};

static inline struct clr_query clr_query__over(struct clr_types *types)
{
	return (struct clr_query){ types, { types->modules->memory } };
}

struct clr_object clr_object__at(struct clr_query *query, uint64_t address);

bool clr_object__has(struct clr_query *query, struct clr_object object, const char *field);
struct clr_object clr_object__reference(struct clr_query *query, struct clr_object object,
					const char *field);
/* A field of any integer type, or a Boolean. */
int64_t clr_object__integer(struct clr_query *query, struct clr_object object, const char *field);
/* A field that is a struct of the core library's type @type. */
struct clr_object clr_object__struct(struct clr_query *query, struct clr_object object,
				     const char *field, const char *type);

uint32_t clr_array__length(struct clr_query *query, struct clr_object array);
/* Where element @index starts. */
uint64_t clr_array__address(struct clr_object array, uint32_t index);
struct clr_object clr_array__reference(struct clr_query *query, struct clr_object array,
				       uint32_t index);
/* Adds up @count of each object in an array, which may be null. */
int64_t clr_array__sum(struct clr_query *query, struct clr_object array,
		       int64_t (*count)(struct clr_query *query, struct clr_object item));

/* A type of the core library, whose statics can be read as fields. Null if it is not loaded. */
struct clr_object clr_query__core_type(struct clr_query *query, const char *name);
/* Where a field is; 0 for a static that has no storage yet, and so reads as null or zero. */
uint64_t clr_object__field_address(struct clr_query *query, struct clr_object object,
				   const char *field);

/* The size of a number, a Boolean or a character; 0 for any other @element. */
size_t element_type__size(enum element_type element);
/* Widens the bytes of such a value, by its sign if it has one. */
int64_t element_type__widen(enum element_type element, uint64_t bytes);
