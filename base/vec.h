/* A typed array that grows. All zeroes is an empty one. */
#pragma once

#include <stdlib.h>

#include "base/util.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

static inline void *vec__grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
	if (items && count < *capacity)
		return items;
	*capacity = MAX(*capacity * 2, 8);
	return xreallocarray(items, *capacity, item_size);
}

/* Appends a value, which may be a compound literal. Earlier pointers to items become invalid. */
#define vec__push(vec, ...)                                                                        \
	((vec)->items =                                                                            \
		 vec__grow((vec)->items, (vec)->count, &(vec)->capacity, sizeof(*(vec)->items)),   \
	 (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

#define vec__free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#define vec__sort(vec, compare)                                                                    \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : (void)0)

/* Declares @item as a pointer to each element in turn. */
#define vec_for_each(item, vec)                                                                    \
	for (typeof(*(vec)->items) *item = (vec)->items;                                           \
	     item && item < (vec)->items + (vec)->count; item++)
