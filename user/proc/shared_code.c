#include "user/proc/shared_code.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/maps.h"
#include "base/text.h"
#include "user/model/schema.h"
#include "user/proc/procfs.h"

/* A runtime that has only just been loaded may not have made it yet. */
#define SEARCH_LIMIT 3
/* It is opened before managed code runs, so only inherited descriptors come before it. */
#define DESCRIPTORS_SEARCHED 256

struct search {
	struct shared_code *code;
	int proc_fd;
	unsigned int seen;
};

static bool visit(void *context, pid_t fd)
{
	struct search *search = context;
	char path[24], link[sizeof(DOUBLE_MAPPER_PATH)] = "";
	struct stat info;

	snprintf(path, sizeof(path), "fd/%d", fd);
	if (readlinkat(search->proc_fd, path, link, sizeof(link) - 1) > 0 &&
	    text__equal(link, DOUBLE_MAPPER_PATH) && !fstatat(search->proc_fd, path, &info, 0)) {
		search->code->fd = fd;
		search->code->inode = info.st_ino;
		return false;
	}
	return ++search->seen < DESCRIPTORS_SEARCHED;
}

void shared_code__search(struct shared_code *code, int proc_fd)
{
	if (!code->inode && code->searches < SEARCH_LIMIT) {
		code->searches++;
		procfs__each_id(proc_fd, "fd", visit, &(struct search){ code, proc_fd });
	}
}

int64_t shared_code__bytes(const struct shared_code *code, int proc_fd)
{
	struct stat info;
	char path[24];

	if (!code->inode)
		return 0;
	snprintf(path, sizeof(path), "fd/%d", code->fd);
	if (fstatat(proc_fd, path, &info, 0) || info.st_ino != code->inode)
		return UNKNOWN;
	return info.st_blocks * S_BLKSIZE;
}
