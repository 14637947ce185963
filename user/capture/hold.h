/* A hold is a change to a target that has to be undone: breakpoints, switches or a session. */
#pragma once

#include "eventpipe/ipc.h"
#include "usdt/switches.h"
#include "user/capture/uprobes.h"

#define HOLD_SEMAPHORE_LIMIT 16

/* Plain data and descriptors, so that it can be sent to the guardian. */
struct hold {
	uint64_t id;

	/*
	 * Restored in a hold without links. Beside links, only memory_fd is used, for semaphores.
	 */
	struct switches switches;
	struct ipc_session session; /* ended in a hold without links */

	size_t semaphore_count;
	struct semaphore semaphores[HOLD_SEMAPHORE_LIMIT];
	size_t link_count;
	int links[UPROBE_LIMIT];
};

struct hold hold__empty(void);

/* Closes this process's copies of the descriptors, and undoes nothing. */
void hold__close(struct hold *hold);

/*
 * Restores switches at once. Links take the kernel up to half a second each, so they get threads.
 */
void hold__undo(struct hold *hold);
/* Waits for those threads. */
void holds__wait(void);
