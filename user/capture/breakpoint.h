/*
 * A hardware execute breakpoint in every thread of a process, and in those that they start. A hit
 * runs a BPF program and nothing else: no signal is sent and no code is changed. It goes away
 * with its descriptors, however clrbpf ends.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* Debug registers in a thread. */
#define BREAKPOINT_LIMIT 4

struct breakpoint {
	VEC(int) fds;
	bool may_lack_threads; /* they kept being started while it was set */
};

/* For one thread; 0 is the calling one. Returns a descriptor or a negative errno. */
int breakpoint__open_thread(pid_t tid, uint64_t address, int program_fd);

/* @first is the thread that is likely to get there first. -ENOSPC if a thread has no room. */
int breakpoint__set(struct breakpoint *breakpoint, pid_t pid, pid_t first, uint64_t address,
		    int program_fd);
void breakpoint__clear(struct breakpoint *breakpoint);
