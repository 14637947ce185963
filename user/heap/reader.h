/* The worker that walks a heap, and what passes between it and its parent. */
#pragma once

#include "base/clock.h"
#include "clr/walk/roots.h"

#define HEAP_READER_JOB "heap"
#define HEAP_OUTPUT_LIMIT (32u << 20)
/* A walk is told to end in time. This much later its worker is ended for it. */
#define HEAP_GRACE_NS (30 * NS_PER_SEC)

/* Its files are the target's /proc/PID/mem and, unless swapped pages may be read, its pagemap. */
struct heap_request {
	struct clr_image image;
	uint64_t memory_limit;
	int64_t timeout_ns;
	uint64_t row_limit;
	bool avoids_swap;
	char only_type[1024]; /* "" for all */
	uint64_t hint_count;
	struct thread_hint hints[];
};

/* Its output starts with this, which it keeps up to date. Then come the events, or one EVENT_LOST.
 */
struct heap_progress {
	uint64_t done_bytes, total_bytes;
};

/* The worker's main function. */
__attribute__((noreturn)) void heap_reader__run(void);
