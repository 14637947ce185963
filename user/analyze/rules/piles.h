/* The things that can pile up in a process, and how each stands. */
#pragma once

#include "user/analyze/rules/rule.h"

/* Where several pile up and none is nearer to a limit, the earlier is likelier the cause. */
enum pile_kind {
	PILE_ASSEMBLIES,
	PILE_INOTIFY,
	PILE_DESCRIPTORS,
	PILE_THREADS,
	PILE_TIMERS,
	PILE_QUEUE,
	PILE_KIND_COUNT,
};

struct pile {
	enum pile_kind kind;
	const char *noun;
	int64_t count, limit, left_ns; /* each may be UNKNOWN */
	struct growth growth;
	bool is_at_limit;
	const struct tally *makers;   /* NULL where stacks cannot tell */
	const struct tally *failures; /* NULL unless there were exceptions for want of one more */
};

/* Lists those that grow or have reached their limit, the most urgent first. Returns how many. */
size_t piles__find(const struct observation *seen, const struct thresholds *limit,
		   struct pile piles[PILE_KIND_COUNT]);
/* The stack of the method that made most of its growth. NULL unless that is the app's. */
const struct stack *pile__maker(const struct pile *pile);
/* A cheap sign, which comes long before piles__find() is sure. */
bool pile__may_grow(const struct observation *seen, enum pile_kind kind);
/* True if there were OutOfMemoryExceptions, and they only say that no thread can be started. */
bool out_of_memory__is_for_threads(const struct observation *seen);
/* True if @sockets that were left open account for all that piles up. */
bool piles__are_sockets(const struct observation *seen, const struct thresholds *limit,
			int64_t sockets);
/* True if sockets rise that the class library opens for async calls, which may be waiting on them.
 */
bool piles__may_be_awaited(const struct observation *seen);
