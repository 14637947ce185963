/* CPU, memory and threads of one process and of the cgroups that limit it. */
#pragma once

#include <sys/types.h>

#include "user/model/event.h"

struct usage;

/* Takes the first reading, which the next one is measured from. */
struct usage *usage__new(pid_t pid);
void usage__free(struct usage *usage);

/* Since the last reading; ask just before the next. True also if it cannot be told. */
bool usage__has_run(struct usage *usage);
/* Fills in what the kernel knows of the process. What cannot be read is left as it is. */
void usage__read(struct usage *usage, struct counters_event *counters);

/* CPU time used on the whole host since it booted, or UNKNOWN. */
int64_t usage__host_busy_ns(void);
/* How much more memory clrbpf can take: what the host has free, or its own cgroup if that is less.
 */
int64_t usage__own_free_bytes(void);
