/* Following the fields and indexes of an expression through the heap. */
#pragma once

#include "clr/heap/values/expression.h"
#include "clr/heap/values/place.h"

/* Moves @place along the steps from @first on, which is at least 1. False after filling in why not.
 */
bool path__follow(struct place_reader *reader, const struct expression *expression, size_t first,
		  struct place *place, struct no_match *no_match);
