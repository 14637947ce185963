#include "base/memory.h"

#include <unistd.h>

#include "base/file.h"

static size_t read_process(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct process_memory *process = container_of(memory, struct process_memory, memory);
	ssize_t count = pread(process->fd, buffer, size, (off_t)address);

	return MAX(count, 0);
}

struct process_memory process_memory__from_fd(int fd)
{
	return (struct process_memory){ .memory.read = read_process, .fd = fd };
}

int process_memory__open(struct process_memory *process, pid_t pid, int flags)
{
	*process = process_memory__from_fd(file__open_proc(pid, "mem", flags));
	return MIN(process->fd, 0);
}

void process_memory__close(struct process_memory *process)
{
	close_fd(&process->fd);
}

static size_t read_buffer(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct buffer_memory *own = container_of(memory, struct buffer_memory, memory);

	if (address >= own->size)
		return 0;
	size = MIN(size, own->size - address);
	memcpy(buffer, own->bytes + address, size);
	return size;
}

struct buffer_memory buffer_memory__over(const void *bytes, size_t size)
{
	return (struct buffer_memory){ { read_buffer }, bytes, size };
}

bool memory__holds(const struct memory *memory, uint64_t address, const void *expected, size_t size)
{
	char found[128];

	return address && size <= sizeof(found) && memory__read(memory, address, found, size) &&
	       memcmp(found, expected, size) == 0;
}

bool memory__points_to(const struct memory *memory, uint64_t address, const void *expected,
		       size_t size)
{
	uint64_t pointer;

	return memory__read(memory, address, &pointer, sizeof(pointer)) &&
	       memory__holds(memory, pointer, expected, size);
}
