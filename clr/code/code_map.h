/* Ranges of code, and when each was there. Bounded: the least recently used range makes room. */
#pragma once

#include "clr/code/managed_code.h"

struct code_range {
	struct managed_code code;
	uint64_t low, high;
	int64_t since_ns;
	int64_t until_ns;   /* INT64_MAX while it is there */
	int64_t checked_ns; /* for code that can be freed, when it was last seen; else INT64_MAX */

	struct code_range *prev, *next;
	char text[];
};

/* All zeroes, but for @limit, is an empty one. */
struct code_map {
	size_t limit;

	void *tree;
	struct code_range *present; /* least recently used first */
	struct code_range *past;    /* oldest first */
	size_t present_count, past_count;
};

void code_map__clear(struct code_map *map);
/* Drops the code that can be freed, and that has not been seen since @since_ns. */
void code_map__drop_unchecked(struct code_map *map, int64_t since_ns);

/*
 * Copies @code and its name and module, as the owner of @low up to @high from @since_ns on. What
 * it overlaps ends then. @low is less than @high.
 */
struct code_range *code_map__add(struct code_map *map, const struct managed_code *code,
				 uint64_t low, uint64_t high, int64_t since_ns);
void code_map__end(struct code_map *map, struct code_range *range, int64_t until_ns);

/* The range that holds @address now, or NULL. */
struct code_range *code_map__latest(struct code_map *map, uint64_t address);
/* The range that held it at @ns, or NULL. */
struct code_range *code_map__at(struct code_map *map, uint64_t address, int64_t ns);
