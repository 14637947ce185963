/* Reading another address space. Tests and fuzzers supply their own @read. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct memory {
	/* Returns how many bytes from @address on could be read, which may be none. */
	size_t (*read)(const struct memory *memory, uint64_t address, void *buffer, size_t size);
};

/*
 * A live process, through /proc/PID/mem. The descriptor stays with the address space that it was
 * opened on, so after an exec or the reuse of the pid it reads nothing instead of a stranger.
 */
struct process_memory {
	struct memory memory;
	int fd;
};

/* @flags is O_RDONLY or O_RDWR. Returns 0 or a negative errno. */
int process_memory__open(struct process_memory *process, pid_t pid, int flags);
/* Wraps a descriptor of /proc/PID/mem, and owns it. */
struct process_memory process_memory__from_fd(int fd);
void process_memory__close(struct process_memory *process);

static inline bool memory__read(const struct memory *memory, uint64_t address, void *buffer,
				size_t size)
{
	return memory->read(memory, address, buffer, size) == size;
}

/* Zero if it cannot be read, which ends a walk of pointers as a null pointer would. */
static inline uint64_t memory__u64(const struct memory *memory, uint64_t address)
{
	uint64_t value;

	return memory__read(memory, address, &value, sizeof(value)) ? value : 0;
}
