/* A copy of a value and of what it refers to, as a debugger would show it. */
#pragma once

#include "clr/heap/values/place.h"

enum value_kind {
	VALUE_NULL,
	VALUE_ABSENT, /* @text says why */
	VALUE_PLAIN,  /* a Boolean or a finite number */
	VALUE_WORDS,  /* an enum, a date and the like */
	VALUE_CHAR,   /* these two are as literal__string() gives them */
	VALUE_STRING,
	VALUE_OPEN,	/* an object or a struct, with its @fields and @elements */
	VALUE_CLOSED,	/* one that is too deep */
	VALUE_REPEATED, /* one that is open at an earlier place */
};

struct value {
	enum value_kind kind;
	char *name;		       /* a field's, or what goes between an element's brackets */
	struct value *key;	       /* in place of that, in a dictionary */
	const struct named_type *type; /* NULL if unknown */
	uint64_t address;	       /* 0 unless it is an object */
	char *text;
	int64_t count;	 /* a string's length or a collection's count, and otherwise -1 */
	bool is_cut;	 /* it has more characters, fields or elements than are here */
	bool is_statics; /* of @type, which are its fields here */
	VEC(struct value) fields, elements;
};

struct value_limits {
	int depth; /* how many references deep objects are opened */
	int64_t elements, characters;
	bool is_raw; /* collections are objects like any other */
};

/* No copy has more values, or more characters in all. */
#define VALUE_LIMIT 200000
#define VALUE_CHARACTER_LIMIT (1 << 24)

/* Both return false if one of those limits, or the deadline, cut @value short. */
bool value__read(struct value *value, struct place_reader *reader, struct place place,
		 const struct value_limits *limits);
/* The statics of @type, as the fields of @value. */
bool value__read_statics(struct value *value, struct place_reader *reader, struct named_type *type,
			 const struct value_limits *limits);
void value__free(struct value *value);

/* What a Nullable holds, which may be null. Any other place is returned as it is. */
struct place place__unwrap(struct place_reader *reader, struct place place);
