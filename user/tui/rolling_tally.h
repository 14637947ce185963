/* A tally for top's panes: each entry also has its sums over the last few seconds. */
#pragma once

#include "user/model/tally.h"

#define ROLLING_INTERVALS 10
/* Past this many keys, new ones are summed under ROLLING_OTHERS. */
#define ROLLING_LIMIT 4096
#define ROLLING_OTHERS "[others]"

struct rolling_sum {
	double total;
	/* The open interval, then the closed ones, newest first. */
	double recent[ROLLING_INTERVALS + 1];
};

struct rolling_entry {
	struct tally_entry base;
	struct rolling_sum count, amount;
	struct rolling_sum blamed; /* of a method: the samples that are its own */

	/* For the caller to set. The text and the stack are freed with the entry. */
	int64_t largest, last_tid;
	char *last_text;
	const struct stack *last_stack;
	const struct frame *frame; /* one of @last_stack's */
	uint64_t last_sample;
};

struct rolling_tally {
	struct tally tally;
	struct rolling_sum seconds;
	size_t rate_intervals;
	bool has_new_entry;
	bool forgets; /* entries in which nothing happened lately */
};

#define rolling_tally_for_each(item, rolling)                                                      \
	tally_for_each(const struct rolling_entry, item, &(rolling)->tally)

struct rolling_tally rolling_tally__make(void);
struct rolling_tally rolling_tally__copy(const struct rolling_tally *rolling);
void rolling_tally__free(struct rolling_tally *rolling);

/* Finds or adds. */
struct rolling_entry *rolling_tally__entry(struct rolling_tally *rolling, struct tally_key key);
/* Keeps the earlier stack if @stack is NULL. */
void rolling_entry__set_stack(struct rolling_entry *entry, const struct stack *stack);

void rolling_tally__close_interval(struct rolling_tally *rolling, int64_t interval_ns);
/* Of an entry's sum, a second, over the last three intervals at most. UNKNOWN before the first. */
double rolling_tally__rate(const struct rolling_tally *rolling, const struct rolling_sum *sum);

/* An unknown amount is ignored. */
void rolling_sum__add(struct rolling_sum *sum, int64_t amount);
double rolling_sum__recent(const struct rolling_sum *sum);
void rolling_sum__close_interval(struct rolling_sum *sum);
