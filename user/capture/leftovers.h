/* What stays in a process if clrbpf and its guardian are killed together, and putting it right. */
#pragma once

#include "user/capture/runtimes.h"

/* Each takes a descriptor of /proc/PID/mem. To change anything it must be open for writing. */

/* True if switches bear clrbpf's mark though no run claims them. */
bool leftovers__has_switches(const struct process *process, struct runtime *runtime, int memory_fd);
/* True if there were any, and they are now restored. */
bool leftovers__restore_switches(const struct process *process, struct runtime *runtime,
				 int memory_fd);

/*
 * Has the kernel remove the breakpoints at the runtime's sites that no tracer owns any more.
 * Returns how many went, or a negative errno. Those of a running tracer stay.
 */
int leftovers__remove_breakpoints(const struct process *process, const struct runtime *runtime,
				  int memory_fd);
