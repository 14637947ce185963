/* The elements of arrays and of the class library's collections, in the order of a foreach. */
#pragma once

#include "clr/heap/values/place.h"

struct collection {
	const struct collection_kind *kind;
	struct named_type *type; /* the library's, from which the object's own may derive */
	int64_t count;
	bool has_keys;

	/* Of an array that is no plain vector; @rank is otherwise 0. */
	uint32_t rank;
	int32_t lengths[ARRAY_RANK_LIMIT], lower_bounds[ARRAY_RANK_LIMIT];

	struct place array, node;
	uint32_t capacity;
	int64_t head, position, end;
};

/* False if @place is no collection, or its fields are not what they should be. */
bool collection__open(struct collection *collection, struct place_reader *reader,
		      struct place place);
/* False at the end, and at the reader's deadline. @key is set only if it has keys. */
bool collection__next(struct collection *collection, struct place_reader *reader, struct place *key,
		      struct place *value);
/* Steps over the first @count elements of one that was just opened. */
void collection__skip(struct collection *collection, struct place_reader *reader, int64_t count);

/* What goes between the brackets for the element at @position: "7", or "1,3" with a rank of 2. */
void collection__add_index(const struct collection *collection, int64_t position,
			   struct strbuf *out);
/* The reverse. False if there is no such element. */
bool collection__parse_index(const struct collection *collection, const char *text,
			     int64_t *position);
