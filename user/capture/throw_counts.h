/* Reading the kernel's exact counts of throws by type and site. */
#pragma once

#include <uthash.h>

#include "user/capture/state.h"

/* Throws of one key that had one site. */
struct site_count {
	const struct frame *blamed; /* NULL if it is not known */
	int64_t count;
	bool is_estimated;
	double silent_share;
};

/* One type, thrown by one path of calls, in one process. */
struct throw_site {
	struct wire_throw_key key;
	char *type;
	/* Both are NULL until a stack has come, and if the kernel has given up the path. */
	const struct frame *leaf, *blamed;
	/* @blamed alone, with its location. NULL if it has none, or two stacks have disagreed. */
	const struct stack *line;
	bool has_waited; /* for that stack */
	bool is_rethrow;
	bool is_wanted;

	/* For a site in code that can be freed, whose addresses then lead to another method. */
	bool is_unsteady, has_changed;
	uint64_t confirmed; /* the latest throw that is known to be of @blamed */
	int64_t gcs_begun;  /* at that throw */
	uint64_t seen_before;

	uint64_t weighed; /* of those seen */
	int64_t weight;	  /* its part in the latest second that saw enough to estimate from */

	uint64_t seen, settled;
	VEC(struct site_count) unreported; /* of those settled */
	UT_hash_handle hh;
};

/* Finds or adds it. @type is as in a record. */
struct throw_site *throw_counts__site(struct target *target, const struct wire_throw_key *key,
				      const __u16 *type);

/* What the stack of a throw tells, as a site with references to drop. */
struct throw_site throw_site__read(const struct stack *stack);
void throw_site__release(struct throw_site *site);

/* Takes in @stack, just unwound, of a throw of @site. */
void throw_counts__locate(struct target *target, struct throw_site *site,
			  const struct wire_throw *record, const struct stack *stack);
/* Takes in one without a stack. Unless a GC has come between, its method is that of the last. */
void throw_site__confirm(struct throw_site *site, const struct wire_throw *record);

/* Brings every target's counts up to date. */
void throw_counts__read(struct capture *capture);
struct missed_throws {
	int64_t count;
	double silent_share; /* rethrows that raise no event */
};

/* Shares out the throws that the probe has @missed as it saw the others. Returns their number. */
int64_t throw_counts__estimate(struct target *target, struct missed_throws missed);
/* Sends an EVENT_THROWS for each count that has moved, and returns their sum. */
int64_t throw_counts__send(struct target *target, int64_t unsorted);
void throw_counts__forget(struct target *target);

/* Whether it throws again an exception that was kept for later, as an await does. */
bool frame__rethrows(const struct frame *frame);
