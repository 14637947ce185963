/* Sums by name, in all and over the last few seconds, in bounded memory. */
#pragma once

#include "user/model/stack.h"

#define TALLY_INTERVALS 10
/* Past this many names, new ones are summed under TALLY_OTHERS. */
#define TALLY_LIMIT 4096
#define TALLY_OTHERS "[others]"

struct sum {
	double total;
	double recent[TALLY_INTERVALS +
		      1]; /* the open interval, then the closed ones, newest first */
};

struct tally_entry {
	uint64_t key;
	char *name, *detail; /* either may be NULL */
	struct sum count, amount;
	size_t age; /* in closed intervals */

	/* For the user of the tally to set. The text and the stack go with the entry. */
	int64_t largest, last_tid;
	char *last_text;
	const struct stack *last_stack;
	uint64_t mark;

	UT_hash_handle hh;
};

/* All zeroes is an empty one. */
struct tally {
	struct tally_entry *entries;
	struct sum seconds;
	bool forgets; /* entries in which nothing happened lately */
};

#define tally_for_each(entry, tally)                                                               \
	for (const struct tally_entry *entry = (tally)->entries; entry; entry = entry->hh.next)

/* Finds or adds. */
struct tally_entry *tally__entry(struct tally *tally, const char *name, const char *detail);
/* The same, named after a frame and its module. */
struct tally_entry *tally__frame_entry(struct tally *tally, const struct frame *frame);
/* Keeps the earlier stack if @stack is NULL. */
void tally_entry__set_stack(struct tally_entry *entry, const struct stack *stack);

void tally__close_interval(struct tally *tally, int64_t interval_ns);
/* Of one of @entry's sums, a second, over the last three intervals. UNKNOWN before the first. */
double tally__rate(const struct tally *tally, const struct tally_entry *entry,
		   const struct sum *sum);

void tally__copy(struct tally *copy, const struct tally *tally);
void tally__free(struct tally *tally);

/* An unknown amount is ignored. */
void sum__add(struct sum *sum, int64_t amount);
double sum__recent(const struct sum *sum);
void sum__close_interval(struct sum *sum);
