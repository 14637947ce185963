/* Which static, or which type, the start of an expression names. */
#pragma once

#include "clr/heap/values/expression.h"
#include "clr/heap/values/place.h"

struct static_match {
	struct named_type *type;       /* the one that declares @field */
	const struct clr_field *field; /* NULL for a type alone */
	size_t steps;		       /* how many of the expression's that took */
	char *name;		       /* in full */
};

struct static_matches {
	VEC(struct static_match) all;
};

/*
 * Finds one, or several that no name can tell apart, as when an assembly is loaded twice. False
 * after filling in @no_match.
 */
bool static_search__run(struct place_reader *reader, const struct expression *expression,
			struct static_matches *matches, struct no_match *no_match);
void static_matches__free(struct static_matches *matches);
