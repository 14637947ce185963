#pragma once

#include "user/model/schema.h"

/* Adds two numbers of which either may be unknown. The sum is unknown only if both are. */
static inline int64_t amount__sum(int64_t a, int64_t b)
{
	if (a < 0 || b < 0)
		return MAX(a, b);
	total__add(&a, b);
	return a;
}
