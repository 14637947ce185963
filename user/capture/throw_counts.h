/* Reading the kernel's exact counts of throws by type and site. */
#pragma once

#include "user/capture/state.h"

/* One type, thrown at one address, in one process. */
struct throw_site {
	struct wire_throw_key key;
	char *type;
	char *method; /* NULL if it has no name */
	bool is_rethrow;
	bool is_wanted;

	uint64_t seen, reported;
	UT_hash_handle hh;
};

/* Finds or adds it. @type is as in a record, and @time is when it was thrown. */
struct throw_site *throw_counts__site(struct target *target, const struct wire_throw_key *key,
				      const __u16 *type, int64_t time);

/* Brings every target's counts up to date. */
void throw_counts__read(struct capture *capture);
/* Sends an EVENT_THROWS for each count that has moved, and returns their sum. */
int64_t throw_counts__send(struct target *target, int64_t unsorted);
void throw_counts__forget(struct target *target);
