#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define LINK_LIMIT 16

/* The id in SUDO_UID or SUDO_GID, or -1, which chown takes as "leave it". */
static int64_t sudo_id(const char *variable)
{
	const char *text = geteuid() == 0 ? getenv(variable) : NULL;
	int64_t id;

	return text && units__parse_int(text, 0, UINT32_MAX - 1, &id) == 0 ? id : -1;
}

/* The descriptor of ours that @path stands for, or -1. */
static int named_descriptor(const char *path)
{
	int64_t fd;

	if (text__equal(path, "-") || text__equal(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (text__equal(path, "/dev/stderr"))
		return STDERR_FILENO;
	if (text__starts_with(path, "/dev/fd/") &&
	    units__parse_int(path + strlen("/dev/fd/"), 0, INT_MAX, &fd) == 0)
		return (int)fd;
	return -1;
}

bool output__is_stream(const char *path)
{
	return named_descriptor(path) >= 0 || text__equal(path, "/dev/null");
}

bool output__trusts(uid_t owner)
{
	return !owner || owner == geteuid() || owner == sudo_id("SUDO_UID");
}

static int open_folder(int start_fd, const char *path, int *links_left);

/* Opens the folder @name in @parent_fd. If it is a link, it must be root's or the user's own. */
static int open_step(int parent_fd, const char *name, int *links_left)
{
	int fd = openat(parent_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), result;
	char target[PATH_MAX] = "";
	struct statfs filesystem;
	struct stat info;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &info) || fstatfs(fd, &filesystem)) {
		result = -errno;
	} else if (S_ISDIR(info.st_mode)) {
		return fd;
	} else if (!S_ISLNK(info.st_mode)) {
		result = -ENOTDIR;
	} else if (filesystem.f_type == PROC_SUPER_MAGIC) {
		/* Only the kernel can follow /proc/PID/root, and nobody can plant it. */
		result = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
		result = result < 0 ? -errno : result;
	} else if (!output__trusts(info.st_uid) || --*links_left < 0 ||
		   readlinkat(fd, "", target, sizeof(target) - 1) < 0) {
		result = -ELOOP;
	} else {
		result = open_folder(parent_fd, target, links_left);
	}
	close(fd);
	return result;
}

static int open_folder(int start_fd, const char *path, int *links_left)
{
	int fd = open_step(start_fd, path[0] == '/' ? "/" : ".", links_left);
	char *copy = xstrdup(path), *rest = copy, *name;

	while (fd >= 0 && (name = strsep(&rest, "/"))) {
		int next = open_step(fd, *name ? name : ".", links_left);

		close(fd);
		fd = next;
	}
	free(copy);
	return fd;
}

int output__open_folder(const char *path)
{
	int links_left = LINK_LIMIT;

	return open_folder(AT_FDCWD, path, &links_left);
}

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Why @name cannot be created in the folder, or NULL. */
static const char *obstacle(int folder_fd, const char *name, bool force)
{
	struct stat info;

	if (fstatat(folder_fd, *name ? name : ".", &info, AT_SYMLINK_NOFOLLOW) == 0) {
		if (S_ISDIR(info.st_mode))
			return "it is a folder. Name a file in it";
		if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
			return "it is not a regular file. Use '-o -' and redirect stdout";
		if (!force)
			return "it exists. Choose another name, or replace it with --force";
	}
	return faccessat(folder_fd, ".", W_OK, AT_EACCESS) ? strerror(errno) : NULL;
}

/* The folder in which @path can be created, or -1. */
static int open_destination(const char *path, bool force)
{
	char *folder = xstrndup(path, file_name(path) - path);
	int fd = output__open_folder(folder);
	const char *problem;

	free(folder);
	if (fd == -ELOOP)
		problem = "the way there is a link that loops or is another user's. Give the real "
			  "path";
	else if (fd == -ENOENT)
		problem = "its folder does not exist";
	else
		problem = fd < 0 ? strerror(-fd) : obstacle(fd, file_name(path), force);
	if (problem) {
		log__error("cannot write '%s': %s.", path, problem);
		close_fd(&fd);
	}
	return fd;
}

bool output__check(const char *path, bool force)
{
	int fd;

	if (output__is_stream(path))
		return true;
	fd = open_destination(path, force);
	return fd >= 0 && close(fd) == 0;
}

static int create_in(int folder_fd, const char *name, bool force)
{
	int fd;

	/* Removed, not truncated: it may be a link of either kind to something else. */
	if (force && unlinkat(folder_fd, name, 0) && errno != ENOENT)
		return -1;
	fd = openat(folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && fchown(fd, (uid_t)sudo_id("SUDO_UID"), (gid_t)sudo_id("SUDO_GID")))
		log__warn("'%s' stays root's: %s.", name, strerror(errno));
	return fd;
}

int output__create(const char *path, bool force)
{
	int folder_fd = -1, fd;

	if (named_descriptor(path) >= 0) {
		fd = fcntl(named_descriptor(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	} else if (output__is_stream(path)) {
		fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		folder_fd = open_destination(path, force);
		if (folder_fd < 0)
			return -1;
		fd = create_in(folder_fd, file_name(path), force);
	}
	if (fd < 0)
		log__error("cannot write '%s': %s.", path, strerror(errno));
	close_fd(&folder_fd);
	return fd;
}

FILE *output__open(const char *path, bool force)
{
	int fd = output__create(path, force);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (fd >= 0 && !out) {
		log__error("cannot write '%s': %s.", path, strerror(errno));
		close(fd);
	}
	return out;
}

bool output__close(FILE *out, const char *path)
{
	bool failed_before = ferror(out);
	int err = fclose(out) ? errno : 0;

	if (err || failed_before)
		log__error("'%s' is incomplete: %s.", path, err ? strerror(err) : "a write failed");
	return !err && !failed_before;
}
