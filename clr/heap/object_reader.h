/*
 * Queries by the thousand, over classes whose fields differ between versions. A field that a class
 * lacks reads as null, and only memory that makes no sense fails the query.
 *
 * A path is a string literal such as "_context.StreamId". A step can have alternatives, as in
 * "m_handle|_taggedHandle", and a property stands for its backing field.
 */
#pragma once

#include "base/page_cache.h"
#include "clr/heap/object.h"

struct object_reader {
	struct clr_query query; /* through @cache */
	struct page_cache cache;
	int64_t refreshed_at; /* monotonic */
	struct known_member {
		const struct clr_type *type;
		const char *step;
		const struct clr_field *field; /* NULL if it has none */
	} members[1024];
};

/* @reader must not be moved afterwards. */
void object_reader__init(struct object_reader *reader, struct clr_types *types);
void object_reader__free(struct object_reader *reader);

/* Begins another query, and returns whether the last one succeeded. */
bool object_reader__next(struct object_reader *reader);
/* The same, and forgets all that has been read. */
bool object_reader__refresh(struct object_reader *reader);

static inline struct clr_object object_reader__at(struct object_reader *reader, uint64_t address)
{
	return clr_object__at(&reader->query, address);
}

static inline uint64_t object_reader__word(struct object_reader *reader, uint64_t address)
{
	return address ? peek__u64(&reader->query.peek, address) : 0;
}

/* 0 for null. */
static inline uint64_t clr_object__address(struct clr_object object)
{
	return object.type ? object.fields - OBJECT_FIELDS : 0;
}

/* Where the field at the end of @path is, or 0. */
uint64_t object_reader__locate(struct object_reader *reader, struct clr_object object,
			       const char *path);
/* A struct stands for its first reference, which the runtime puts at its start. */
struct clr_object object_reader__follow(struct object_reader *reader, struct clr_object object,
					const char *path);
/* @otherwise if there is no such number. */
int64_t object_reader__number(struct object_reader *reader, struct clr_object object,
			      const char *path, int64_t otherwise);
/* Cuts it to fit. Returns @out, or NULL unless @string is one. */
char *object_reader__text(struct object_reader *reader, struct clr_object string, char *out,
			  size_t size);

/* The array of a List or a Queue, whose unused places are null; or @list itself. */
struct clr_object object_reader__array(struct object_reader *reader, struct clr_object list);
/* 0 unless @array is one. */
uint32_t object_reader__length(struct object_reader *reader, struct clr_object array);

/* Declares @item as the address in each element that is, or that starts with, a reference. */
#define array_for_each_address(item, reader, array)                                                \
	for (uint64_t item, item##_at = 0, item##_end = object_reader__length(reader, array);      \
	     item##_at < item##_end && !(reader)->query.peek.failed; item##_at++)                  \
		if ((item = object_reader__word(reader, clr_array__address(array, item##_at))))
