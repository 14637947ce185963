/*
 * Sums by key, in bounded memory: the table under profiles, reports, rules, panes and metrics.
 * All zeroes is an empty one of plain entries, which forgets its lightest.
 */
#pragma once

#include "base/set.h"
#include "base/vec.h"
#include "user/model/process.h"
#include "user/model/stack.h"

#define TALLY_DEFAULT_LIMIT 2048

/* Leave out the parts that do not matter. An entry has its own copies and references. */
struct tally_key {
	const struct process *process;
	const struct stack *stack;
	const char *name, *detail;
	int64_t id;
};

/* To keep more for each key, make this the first member of a larger struct. */
struct tally_entry {
	struct tally_key key;
	int64_t weight;
	uint64_t hash;	 /* of the key */
	size_t position; /* in the list of entries */
};

/* What a new key does to a full tally. */
enum tally_overflow {
	TALLY_FORGET_LIGHTEST, /* the lighter half goes, and stays in the total only */
	TALLY_FOLD_NEW_KEYS,   /* it gets the entry whose key is only the name @others */
};

struct tally_layout {
	size_t limit; /* 0 for the default */
	enum tally_overflow overflow;
	const char *others;

	size_t entry_size;			    /* 0 for a plain entry */
	const void *blank;			    /* what a new one starts as; NULL for zeroes */
	void (*release)(struct tally_entry *entry); /* frees what the larger struct holds */
};

struct tally {
	struct tally_layout layout;
	VEC(struct tally_entry *) entries; /* oldest first, until a sort or a removal */
	struct set by_key;
	int64_t total;
};

/* NULL after the last. */
static inline void *tally__at(const struct tally *tally, size_t position)
{
	return position < tally->entries.count ? tally->entries.items[position] : NULL;
}

/* Declares @item as a pointer to @type, which is struct tally_entry or starts with one. */
#define tally_for_each(type, item, tally)                                                          \
	for (__typeof__(type) *item = tally__at(tally, 0); item;                                   \
	     item = tally__at(tally, ((const struct tally_entry *)item)->position + 1))

/* Adds @weight, unless it is unknown, to the total and to the entry for @key, which it returns. */
void *tally__add(struct tally *tally, struct tally_key key, int64_t weight);
/* NULL if it has no entry for @key. */
void *tally__find(const struct tally *tally, struct tally_key key);
/* Takes @weight from the entry for @key, but no more than it has. Returns how much that was. */
int64_t tally__subtract(struct tally *tally, struct tally_key key, int64_t weight);
/* Heaviest first. */
void tally__sort(struct tally *tally);
/* The last entry takes its position. */
void tally__remove(struct tally *tally, struct tally_entry *entry);
/* Leaves it empty, with its layout. */
void tally__free(struct tally *tally);
