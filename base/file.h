/* Reading files that belong to someone else: bounded, and with no way out of their root. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* Opens /proc/PID/NAME. Returns a descriptor or a negative errno, as all that open here do. */
int file__open_proc(pid_t pid, const char *name, int flags);

/* Opens a regular file for reading. A FIFO or a device is refused without being opened. */
int file__open_regular(const char *path);

/* The same, with @path and every link on the way resolved inside the folder @root_fd. */
int file__open_in_root(int root_fd, const char *path);
/* An O_PATH descriptor of a file of any kind, found in that way; or -1. */
int file__locate_in_root(int root_fd, const char *path);

/* Reads to the end and adds a NUL. Returns the length, or -EFBIG past @limit. Free *data. */
ssize_t file__read_all(int fd, size_t limit, char **data);

/* All of /proc/PID/NAME with a NUL after it, or NULL. @length may be NULL. Free the result. */
char *file__read_proc(pid_t pid, const char *name, size_t limit, size_t *length);

/* Reads exactly @size bytes. Returns 0, -ENODATA if the file ends first, or another errno. */
int file__read_at(int fd, uint64_t offset, void *buffer, size_t size);

/*
 * A key for what has been read from a file. A new file often gets the inode number of one just
 * deleted. The device is left out, since it differs between the overlays of one image.
 */
struct file_identity {
	uint64_t inode, size;
	int64_t changed_seconds, changed_ns;
};

/* Of the regular file @path under the folder @fd, or with "" of @fd itself. Returns 0 or -errno. */
int file__identify(int fd, const char *path, struct file_identity *identity);
