/* Reading the kernel's exact counts of throws by type and site. */
#pragma once

#include <uthash.h>

#include "user/capture/state.h"

/* One type, thrown by one path of calls, in one process. */
struct throw_site {
	struct wire_throw_key key;
	char *type;
	/* Both are NULL until a stack has come, and if the kernel has given up the path. */
	const struct frame *leaf, *blamed;
	bool has_waited; /* for that stack */
	bool is_rethrow;
	bool is_wanted;

	uint64_t seen, reported;
	UT_hash_handle hh;
};

/* Finds or adds it. @type is as in a record. */
struct throw_site *throw_counts__site(struct target *target, const struct wire_throw_key *key,
				      const __u16 *type);

/* What the stack of a throw tells, as a site with references to drop. */
struct throw_site throw_site__read(const struct stack *stack);
void throw_site__release(struct throw_site *site);

/* Brings every target's counts up to date. */
void throw_counts__read(struct capture *capture);
/* Sends an EVENT_THROWS for each count that has moved, and returns their sum. */
int64_t throw_counts__send(struct target *target, int64_t unsorted);
void throw_counts__forget(struct target *target);
