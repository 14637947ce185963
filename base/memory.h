/* Reading another address space. Tests and fuzzers supply their own @read. */
#pragma once

#include <string.h>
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

/* Bytes of our own, from address 0. */
struct buffer_memory {
	struct memory memory;
	const uint8_t *bytes;
	size_t size;
};

struct buffer_memory buffer_memory__over(const void *bytes, size_t size);

static inline bool memory__read(const struct memory *memory, uint64_t address, void *buffer,
				size_t size)
{
	return memory->read(memory, address, buffer, size) == size;
}

/* Whether the pointer at @address leads to the @size bytes of @expected. */
bool memory__points_to(const struct memory *memory, uint64_t address, const void *expected,
		       size_t size);
/* Whether they are at @address itself. */
bool memory__holds(const struct memory *memory, uint64_t address, const void *expected,
		   size_t size);

/*
 * A series of reads that succeeds or fails as one, like a cursor. After the first that fails, the
 * rest read nothing and yield zero, so no result counts until @failed has been checked.
 */
struct peek {
	const struct memory *memory;
	bool failed;
};

static inline bool peek__bytes(struct peek *peek, uint64_t address, void *buffer, size_t size)
{
	if (!peek->failed && memory__read(peek->memory, address, buffer, size))
		return true;
	memset(buffer, 0, size);
	peek->failed = true;
	return false;
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t peek__uint(struct peek *peek, uint64_t address, size_t size)
{
	uint64_t value = 0;

	peek__bytes(peek, address, &value, MIN(size, sizeof(value)));
	return value;
}

static inline uint16_t peek__u16(struct peek *peek, uint64_t address)
{
	return peek__uint(peek, address, 2);
}

static inline uint32_t peek__u32(struct peek *peek, uint64_t address)
{
	return peek__uint(peek, address, 4);
}

static inline uint64_t peek__u64(struct peek *peek, uint64_t address)
{
	return peek__uint(peek, address, 8);
}
