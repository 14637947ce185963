/*
 * With W^X, the runtime keeps JIT code and its loader's heaps in a memory file that it maps twice.
 * The kernel counts that as shared memory, along with the files in tmpfs.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* All zeroes is one that is not yet found. */
struct shared_code {
	int fd; /* the process's own descriptor of the file */
	ino_t inode;
	unsigned int searches;
};

/* Looks for the file, but only the first few times. @proc_fd is the process's folder in /proc. */
void shared_code__search(struct shared_code *code, int proc_fd);
/* The memory that the file takes, or 0 without one. */
int64_t shared_code__bytes(const struct shared_code *code, int proc_fd);
