/* How many requests are in flight in a process's Kestrel. It reads a little of each connection. */
#pragma once

#include "clr/runtime.h"
#include "user/model/event.h"

struct request_count;

/* Borrows @runtime. */
struct request_count *request_count__new(struct clr_runtime *runtime);
/* Accepts NULL. */
void request_count__free(struct request_count *count);

/*
 * Adds the count to @counters, whose CPU time and allocation tell whether it can have changed. It
 * stays UNKNOWN until a connection has been seen, while a collection lasts past @deadline_ns, and
 * where counting so often would take over a hundredth of the time.
 */
void request_count__read(struct request_count *count, int64_t deadline_ns,
			 struct counters_event *counters);
/* Whether a connection has been seen. Until one has, it looks for one now and then. */
bool request_count__has_server(struct request_count *count);
