#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int file__open_proc(pid_t pid, const char *name, int flags)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Takes an O_PATH descriptor: opening a device or a FIFO for real can block or have effects. */
static int reopen_if_regular(int path_fd)
{
	struct stat info;
	char path[40];
	int fd = -EINVAL;

	if (path_fd < 0)
		return -errno;
	if (fstat(path_fd, &info) == 0 && S_ISREG(info.st_mode)) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = -errno;
	}
	close(path_fd);
	return fd;
}

int file__open_regular(const char *path)
{
	return reopen_if_regular(open(path, O_PATH | O_CLOEXEC));
}

int file__locate_in_root(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

int file__open_in_root(int root_fd, const char *path)
{
	return reopen_if_regular(file__locate_in_root(root_fd, path));
}

ssize_t file__read_all(int fd, size_t limit, char **data)
{
	size_t length = 0, capacity = 0;
	char *buffer = NULL;
	ssize_t count;

	do {
		if (length == capacity) {
			capacity = MAX(capacity * 2, 4096);
			buffer = xreallocarray(buffer, capacity + 1, 1);
		}
		count = TEMP_FAILURE_RETRY(read(fd, buffer + length, capacity - length));
		if (count < 0 || length + count > limit) {
			int err = count < 0 ? errno : EFBIG;

			free(buffer);
			*data = NULL;
			return -err;
		}
		length += count;
	} while (count);

	buffer[length] = '\0';
	*data = buffer;
	return (ssize_t)length;
}

char *file__read_proc(pid_t pid, const char *name, size_t limit, size_t *length)
{
	int fd = file__open_proc(pid, name, O_RDONLY);
	ssize_t count;
	char *data;

	if (fd < 0)
		return NULL;
	count = file__read_all(fd, limit, &data);
	close(fd);
	if (length)
		*length = MAX(count, 0);
	return data;
}

int file__read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = TEMP_FAILURE_RETRY(
			pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done)));

		if (count <= 0)
			return count ? -errno : -ENODATA;
		done += count;
	}
	return 0;
}

int file__identify(int fd, const char *path, struct file_identity *identity)
{
	struct statx info;

	/* Without DONT_SYNC, a network file system would ask its server, which may be down. */
	if (statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &info))
		return -errno;
	*identity = (struct file_identity){ info.stx_ino, info.stx_size, info.stx_ctime.tv_sec,
					    info.stx_ctime.tv_nsec };
	return S_ISREG(info.stx_mode) ? 0 : -ENOENT;
}
