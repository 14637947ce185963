/* Numbers distinct keys from 0, in the order in which they first appear. Zeroes are empty. */
#pragma once

#include "base/set.h"
#include "base/vec.h"

struct numbering {
	struct set by_key;
	VEC(const void *) keys; /* by number: copies, each followed by a NUL */
};

size_t numbering__of(struct numbering *numbering, const void *key, size_t size);
/* Without adding it: its number, or -1. */
int64_t numbering__find(const struct numbering *numbering, const void *key, size_t size);
size_t numbering__of_text(struct numbering *numbering, const char *text);
/* The key is the pointer itself, which numbering__pointer() gives back. */
size_t numbering__of_pointer(struct numbering *numbering, const void *pointer);
const void *numbering__pointer(const struct numbering *numbering, size_t number);
void numbering__free(struct numbering *numbering);
