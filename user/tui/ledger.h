/* Sums by name, in all and over the last few seconds, in bounded memory. */
#pragma once

#include <uthash.h>

#include "user/model/stack.h"

#define LEDGER_INTERVALS 10
/* Past this many names, new ones are summed under LEDGER_OTHERS. */
#define LEDGER_LIMIT 4096
#define LEDGER_OTHERS "[others]"

struct sum {
	double total;
	double recent[LEDGER_INTERVALS +
		      1]; /* the open interval, then the closed ones, newest first */
};

struct ledger_entry {
	uint64_t key;
	char *name, *detail; /* either may be NULL */
	struct sum count, amount;

	/* For the user of the ledger to set. The text and the stack go with the entry. */
	int64_t largest, last_tid;
	char *last_text;
	const struct stack *last_stack;
	uint64_t mark;

	UT_hash_handle hh;
};

/* All zeroes is an empty one. */
struct ledger {
	struct ledger_entry *entries;
	struct sum seconds;
	size_t rate_intervals;
	bool has_new_entry;
	bool forgets; /* entries in which nothing happened lately */
};

#define ledger_for_each(entry, ledger)                                                             \
	for (const struct ledger_entry *entry = (ledger)->entries; entry; entry = entry->hh.next)

/* Finds or adds. */
struct ledger_entry *ledger__entry(struct ledger *ledger, const char *name, const char *detail);
/* The same, named after a frame and its module. */
struct ledger_entry *ledger__frame_entry(struct ledger *ledger, const struct frame *frame);
/* Keeps the earlier stack if @stack is NULL. */
void ledger_entry__set_stack(struct ledger_entry *entry, const struct stack *stack);

void ledger__close_interval(struct ledger *ledger, int64_t interval_ns);
/* Of an entry's sum, a second, over the last three intervals at most. UNKNOWN before the first. */
double ledger__rate(const struct ledger *ledger, const struct sum *sum);

void ledger__copy(struct ledger *copy, const struct ledger *ledger);
void ledger__free(struct ledger *ledger);

/* An unknown amount is ignored. */
void sum__add(struct sum *sum, int64_t amount);
double sum__recent(const struct sum *sum);
void sum__close_interval(struct sum *sum);
