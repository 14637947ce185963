/* What the locks that threads wait for are called: their kind, their type and their static. */
#pragma once

#include "clr/heap/static_index.h"
#include "clr/library/lock_waits.h"
#include "user/model/event.h"

struct named_lock {
	uint64_t id;
	int64_t kind;
	char *type, *name;
	bool is_awaited; /* at the look before, too */
	bool is_settled; /* no more can be learnt */
};

/* All zeroes is an empty one. */
struct lock_names {
	VEC(struct named_lock) all;
	struct static_index statics;
	int64_t indexed_at, index_cost_ns;
};

/*
 * Comes to know the locks of @waits, and forgets all others. Listing the statics takes long, so
 * unless @is_eager that is done only for a lock that was awaited last time too.
 */
void lock_names__update(struct lock_names *names, struct clr_runtime *runtime,
			const struct lock_waits *waits, bool is_eager);
/* Fills in what is known of the lock. The texts are lent until the next update. */
void lock_names__describe(const struct lock_names *names, uint64_t id,
			  struct blocked_event *blocked);
void lock_names__free(struct lock_names *names);
