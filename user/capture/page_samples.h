/* The sampled pages of one process, each followed until it is given back. */
#pragma once

#include <uthash.h>

#include "base/clock.h"
#include "user/model/event.h"
#include "user/model/tally.h"

/* What is given back sooner is a scratch buffer, though it may well be there at any one moment. */
#define KEPT_AFTER_NS (NS_PER_SEC / 2)

struct page_sample {
	uint64_t address;
	int64_t bytes; /* that it stands for */
	int64_t touched_at;
	const struct stack *stack;
	bool is_kept; /* and has been reported so */
	UT_hash_handle hh;
};

struct stack_change {
	struct tally_entry entry;
	struct unmanaged_event bytes;
};

struct page_samples {
	struct page_sample *pages; /* by address, oldest first */
	struct tally changes;	   /* of struct stack_change, until the caller frees them */
};

struct page_samples page_samples__make(void);

/* Takes over the reference to @stack. */
void page_samples__add(struct page_samples *samples, uint64_t address, int64_t bytes,
		       int64_t touched_at, const struct stack *stack);
/* Or NULL. */
struct page_sample *page_samples__find(const struct page_samples *samples, uint64_t address);
void page_samples__keep(struct page_samples *samples, struct page_sample *page);
/* It was given back. */
void page_samples__release(struct page_samples *samples, struct page_sample *page);
/* Stops following it, with no effect on any report. */
void page_samples__drop(struct page_samples *samples, struct page_sample *page);

/*
 * Has one of each two kept pages of a stack stand for both, and leaves the other with no bytes, for
 * the caller to drop. The sum of each stack stays the same.
 */
void page_samples__thin(struct page_samples *samples);
