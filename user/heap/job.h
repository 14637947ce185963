/* One look at a heap, from the side of the process that asks for it. */
#pragma once

#include "base/worker.h"
#include "user/heap/options.h"
#include "user/heap/reader.h"
#include "user/model/event.h"

/* Starts the reader on @runtime, which is that of @pid. Returns 0 or a negative errno. */
int heap_job__start(struct worker *worker, pid_t pid, const struct clr_runtime *runtime,
		    const struct heap_options *options);

struct heap_progress heap_job__progress(const struct worker *worker);

/*
 * Ends a reader that has finished, and sends its look with the time and the process of @began.
 * Returns NULL, or why there is none. Free that.
 */
char *heap_job__finish(struct worker *worker, const struct event *began, int64_t duration_ns,
		       const struct event_sink *sink);
