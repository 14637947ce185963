/* The only code in clrbpf that writes to another process. docs/safety.md lists the writes. */
#pragma once

#include "usdt/claims.h"
#include "usdt/event_pipe.h"

struct switch_needs {
	uint64_t keywords;
	uint8_t level; /* 0 if the provider context is not needed */
	bool event_log;
	uint8_t gc_masks; /* a bit for each enum gc_mask */
};

static inline bool switch_needs__any(struct switch_needs needs)
{
	return needs.level || needs.event_log || needs.gc_masks;
}

/* The right to set one process's switches. Plain data and two descriptors, so it can be sent. */
struct switches {
	int memory_fd;
	struct claims claims;
	/* Verified addresses in the process; 0 if it has none. */
	uint64_t context, event_log;
	struct event_pipe event_pipe;
};

/*
 * Finds and checks the switches through @memory_fd, a descriptor of /proc/PID/mem that is copied.
 * Returns 0, -ENOTSUP if they are not there, or not yet, or another negative errno.
 */
int switches__open(struct switches *switches, int memory_fd, pid_t pid, pid_t ns_pid,
		   struct runtime_image *image, uint64_t bias);
/* Whether switches__open() would find them. */
bool switches__exist(struct runtime_image *image, const struct memory *memory, uint64_t bias);
void switches__close(struct switches *switches);

/*
 * Makes @needs this run's, and sets the switches to their original values plus what all runs need.
 * With no needs it is the way to restore them. Returns 1 if it had to write, 0 if not, -ENOTSUP if
 * the context is not one that can safely be changed, or another negative errno.
 */
int switches__set(const struct switches *switches, struct switch_needs needs);

/* True if the switches give @needs already, for whatever reason. */
bool switches__satisfy(const struct switches *switches, struct switch_needs needs);
/* True if they bear clrbpf's mark though no run claims them. */
bool switches__are_abandoned(const struct switches *switches);

/* A tracepoint's state, which the kernel raises while a probe is attached. */
struct semaphore {
	uint64_t state, session_probes; /* verified addresses in the process */
};

bool semaphore__is_down(struct semaphore semaphore, int memory_fd);
/*
 * liblttng-ust stores 0 or 1 there without regard to the kernel's count. A 0 turns the events off
 * and makes the kernel fail to remove its breakpoint.
 */
void semaphore__keep_raised(struct semaphore semaphore, int memory_fd);
/* After detaching: gives an LTTng session back the 1 that the kernel has just taken away. */
void semaphore__return_to_session(struct semaphore semaphore, int memory_fd);
