/* For LD_PRELOAD on arm64: two frames whose return addresses are signed, on the way to read(). */
#include <sys/syscall.h>
#include <sys/types.h>

long syscall(long number, ...);
ssize_t read(int fd, void *buffer, size_t size);
ssize_t signed_inner(int fd, void *buffer, size_t size);

__attribute__((noinline)) ssize_t signed_inner(int fd, void *buffer, size_t size)
{
	return syscall(SYS_read, fd, buffer, size);
}

ssize_t read(int fd, void *buffer, size_t size)
{
	return signed_inner(fd, buffer, size);
}
