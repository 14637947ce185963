#include "user/store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int spool__create(void)
{
	const char *const folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(folders); i++)
		if (folders[i])
			fd = open(folders[i], O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0) /* a container may have nowhere to write */
		fd = memfd_create("recording", MFD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int spool__copy(int from, int to)
{
	char buffer[64 << 10];
	ssize_t count, written;

	while ((count = TEMP_FAILURE_RETRY(read(from, buffer, sizeof(buffer)))) > 0) {
		for (ssize_t done = 0; done < count; done += written) {
			written = TEMP_FAILURE_RETRY(write(to, buffer + done, count - done));
			if (written < 0)
				return -errno;
		}
	}
	return count ? -errno : 0;
}
