/* Of the threads that stand still, the one that the others wait for, or that can never get on. */
#pragma once

#include "user/analyze/rules/rule.h"

/* Two snapshots a second apart show too little, even if they are all there is. */
#define SHORTEST_STALL_NS (3 * NS_PER_SEC / 2)

/* Whether a wait of @ns is a stall. One that is there @from_the_start may be far older. */
bool stall__is_long_enough(int64_t ns, bool from_the_start, const struct thresholds *limit);
/* Whether it waits in the latest snapshot, and has not run for long enough to call it a stall. */
bool thread__stands_still(const struct observed_thread *thread, const struct threads *threads,
			  const struct thresholds *limit);
/*
 * Describes that thread, with advice; false if none is known. @queued is an EVENT_BLOCKED of a
 * stalled thread, or NULL.
 */
bool stall__say_cause(const struct observation *seen, const struct thresholds *limit,
		      const struct event *queued, struct finding *finding);
