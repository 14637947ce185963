/* The runtime's own counters, read from its memory: the heap, the thread pool and timers. */
#pragma once

#include "clr/runtime.h"
#include "user/model/event.h"

struct runtime_usage;

/*
 * Borrows @runtime, and takes the first reading, which the next one is measured from. With
 * @counts_events it also counts the throws and lock waits that nothing else has.
 */
struct runtime_usage *runtime_usage__new(struct clr_runtime *runtime, pid_t pid,
					 bool counts_events);
void runtime_usage__free(struct runtime_usage *usage);

/*
 * Adds to @counters, which has the kernel's figures. Waits for a collection to end until
 * @deadline_ns. The first time that something proves unreadable, it returns why; else NULL.
 */
const char *runtime_usage__read(struct runtime_usage *usage, int64_t deadline_ns,
				struct counters_event *counters);
