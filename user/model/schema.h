/* One table of fields for each kind of record. JSON, SQL, CSV and the reference all follow it. */
#pragma once

#include "base/util.h"

/* No number in a record is negative, so this one stands for "not known" and is shown as null. */
#define UNKNOWN (-1)

enum field_type {
	/* Held in an int64_t. */
	FIELD_INT,
	FIELD_MS,   /* held in nanoseconds, shown in milliseconds */
	FIELD_US,   /* held in nanoseconds, shown in microseconds */
	FIELD_TIME, /* held in nanoseconds since 1970, shown as RFC 3339 */
	FIELD_BOOL,
	FIELD_ENUM,
	/* Held in a const char *; NULL is unknown. */
	FIELD_TEXT,
	FIELD_JSON, /* an encoded value that clrbpf made */
	/* Held in a const struct stack *; NULL is unknown. */
	FIELD_STACK,
};

/* How a number of one interval combines with that of the next. */
enum aggregation {
	AGGREGATE_NONE,
	AGGREGATE_SUM,	 /* an amount during the interval: they add up */
	AGGREGATE_LEVEL, /* a state at its end: the later one holds, even if it is unknown */
	AGGREGATE_PEAK,	 /* the greater one holds */
};

struct field {
	const char *name;
	enum field_type type;
	size_t offset;
	const char *meaning;
	const char *const *names; /* of a FIELD_ENUM, by value, ending in NULL */
	enum aggregation aggregation;
	uint32_t subjects; /* of a counter: a mask of enum subject, any of which can supply it */
};

struct schema {
	const char *name;
	const char *meaning;
	const struct field *fields;
	size_t count;
};

#define schema_for_each(item, schema)                                                              \
	for (const struct field *item = (schema)->fields;                                          \
	     item < (schema)->fields + (schema)->count; item++)

struct stack;

static inline bool field__is_number(const struct field *field)
{
	return field->type <= FIELD_ENUM;
}

static inline int64_t *field__number(const struct field *field, const void *record)
{
	return (int64_t *)((char *)record + field->offset);
}

static inline const char **field__text(const struct field *field, const void *record)
{
	return (const char **)((char *)record + field->offset);
}

static inline const struct stack **field__stack(const struct field *field, const void *record)
{
	return (const struct stack **)((char *)record + field->offset);
}

/* A sum or a peak is unknown only if both numbers are. A sum stops at INT64_MAX. */
static inline int64_t aggregate(enum aggregation how, int64_t earlier, int64_t later)
{
	if (how == AGGREGATE_LEVEL)
		return later;
	if (how == AGGREGATE_PEAK || earlier < 0)
		return MAX(earlier, later);
	total__add(&earlier, later);
	return earlier;
}

/* The name of @value in a list that ends in NULL, or NULL. */
const char *enum__name(const char *const *names, int64_t value);
/* The value that has @name, or UNKNOWN. */
int64_t enum__value(const char *const *names, const char *name);

/* Sets every field to unknown. */
void schema__clear(const struct schema *schema, void *record);
/* Replaces borrowed text with copies and takes references to stacks. */
void schema__own(const struct schema *schema, void *record);
/* Frees what schema__own() took. */
void schema__release(const struct schema *schema, void *record);
