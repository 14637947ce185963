/*
 * Keeps the cost of breakpoints under a share of one core. BPF cannot turn a breakpoint off, and
 * clrbpf may be busy, blocked or suspended, so a process of its own watches the count of hits.
 */
#pragma once

#include <sys/types.h>

#include "bpf/wire.h"

#include "base/util.h"

enum budget_state {
	BUDGET_AMPLE,
	BUDGET_TIGHT, /* only the breakpoints that count calls should stay */
	BUDGET_SPENT, /* all are off */
};

struct call_budget {
	int64_t hit_ns; /* measured on this machine */
	double share;

	int64_t credit_ns, checked_ns, began_ns;
	uint64_t hits;
	pid_t watcher;
	/* Kept open: while a host has no per-thread perf event, opening one takes milliseconds. */
	int trial_fd;
};

/* Times breakpoints in this process, then starts the watcher. Returns 0 or a negative errno. */
int call_budget__start(struct call_budget *budget, double share, int program_fd,
		       volatile struct wire_control *control);
void call_budget__stop(struct call_budget *budget);

/* Charges for the hits so far. Starts over on its first call. */
enum budget_state call_budget__update(struct call_budget *budget, uint64_t hits, int64_t now);
