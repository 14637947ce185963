/* How many requests are in flight in a process's Kestrel. It reads a little of each connection. */
#pragma once

#include "clr/runtime.h"

struct request_count;

/* Borrows @runtime. */
struct request_count *request_count__new(struct clr_runtime *runtime);
/* Accepts NULL. */
void request_count__free(struct request_count *count);

/*
 * UNKNOWN until a connection has been seen, while a collection lasts past @deadline_ns, and where
 * counting so often would take over a hundredth of the time. Unless the process @has_run since
 * the last call, that answer still holds.
 */
int64_t request_count__read(struct request_count *count, bool has_run, int64_t deadline_ns);
/* Whether a connection has been seen. Until one has, it looks for one now and then. */
bool request_count__has_server(struct request_count *count);
