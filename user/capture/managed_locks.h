/*
 * From .NET 11 on, locks are managed code. The kernel sees threads sleep at them, but one wait can
 * be several sleeps or none, so the count is the runtime's own, read from its memory. On 9 and
 * 10 that is so for System.Threading.Lock alone, and the kernel sees nothing of it.
 */
#pragma once

#include "base/util.h"

struct target;

/* The waits for a Lock, or UNKNOWN. */
struct lock_totals {
	int64_t reported, latest;
	bool was_rising; /* in the last interval */
	bool is_failure_reported;
};

void managed_locks__begin(struct target *target);
/* Tells the kernel where the count and the owners are, once the runtime has them. */
void managed_locks__locate(struct target *target);
/* The waits since the last call, in which time the kernel saw @sleeps. */
int64_t managed_locks__count(struct target *target, uint64_t sleeps);
/* The same on .NET 9 and 10. */
int64_t managed_locks__count_untimed(struct target *target);
