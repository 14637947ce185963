/* Where a value lies and what type it has, and the steps from there to its fields and elements. */
#pragma once

#include "clr/heap/values/type_index.h"

#define ANCESTRY_LIMIT 64

/* A reference has been followed already, so this is the object. All zeroes is null. */
struct place {
	struct named_type *type;   /* can be NULL for a number */
	enum element_type element; /* of a number or an enum, and otherwise 0 */
	uint64_t data;		   /* the number, or the first field */
	uint64_t object;	   /* 0 unless it is an object of its own */
	const char *absence;	   /* why there is no value, as a clause for the user */
};

/* One attempt at reading, which is good only if no GC ran meanwhile. */
struct place_reader {
	struct type_index *index;
	int64_t deadline_ns;
	bool is_late;
	bool has_met_nonsense; /* perhaps because the app was writing there */
};

struct peek place_reader__peek(const struct place_reader *reader);
bool place_reader__is_late(struct place_reader *reader);
/* Notes that memory did not hold what it should, and returns a place that says so. */
struct place place_reader__nonsense(struct place_reader *reader);

static inline bool place__is_null(struct place place)
{
	return !place.data && !place.absence;
}

struct place place__of_object(struct place_reader *reader, uint64_t address);
/* @field is one of @owner's own. @holder is ignored for a static. */
struct place place__of_field(struct place_reader *reader, struct place holder,
			     struct named_type *owner, const struct clr_field *field);
/* An instance field by name. */
struct place place__field(struct place_reader *reader, struct place holder, const char *name);
/* The caller checks @index against the length. */
struct place place__element(struct place_reader *reader, struct place array, uint32_t index);

/* These are false if @place is no integer, or no array or string, or cannot be read. */
bool place__integer(struct place_reader *reader, struct place place, int64_t *value);
bool place__length(struct place_reader *reader, struct place place, uint32_t *length);

/* Lists @type and its parents, with their fields read, and returns how many they are. */
size_t place_reader__ancestry(struct place_reader *reader, struct named_type *type,
			      struct named_type *ancestry[ANCESTRY_LIMIT]);
/* By its name in the metadata or in the source, in @type or a parent. NULL if there is none. */
const struct clr_field *place_reader__find_field(struct place_reader *reader,
						 struct named_type *type, const char *name,
						 bool is_static, struct named_type **owner);

/* A backing field goes by its property's name. Free the result. */
char *clr_field__source_name(const struct clr_field *field);

static inline bool clr_field__is_static(const struct clr_field *field)
{
	return field->storage != STORAGE_INSTANCE;
}
