/* Attaching one program at several places in one process, by either of the kernel's interfaces. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

#define UPROBE_LIMIT 128

struct bpf_program;

/* By file offset. A semaphore of 0 is none. */
struct uprobe_list {
	size_t count;
	uint64_t offsets[UPROBE_LIMIT], semaphores[UPROBE_LIMIT], cookies[UPROBE_LIMIT];
};

/* True if the kernel has uprobe_multi, and its pid filter covers every thread of a process. */
bool uprobes__have_multi(void);

/* Call before a program for uprobe_multi is loaded. */
void uprobes__expect_multi(struct bpf_program *program);

/*
 * Puts breakpoints into @pid alone, in the file that @file_fd is. Stores descriptors that keep
 * them there in @fds, and returns how many, or a negative errno with nothing attached.
 */
int uprobes__attach(const struct uprobe_list *list, const struct bpf_program *program, int file_fd,
		    pid_t pid, int fds[UPROBE_LIMIT]);

/* One breakpoint with no program, for as long as the descriptor that is returned stays open. */
int uprobes__open_idle(int file_fd, uint64_t offset, uint64_t semaphore, pid_t pid);
