#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define LINK_LIMIT 16
#define DRAFT_ENDING ".%08x.part"
#define DRAFT_ENDING_LENGTH 14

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

static const char *written_name(const struct output *output)
{
	return file_name(output->draft ?: output->path);
}

static char *name_draft(const char *path)
{
	const char *name = file_name(path);
	size_t length = name - path + MIN(strlen(name), NAME_MAX - DRAFT_ENDING_LENGTH);
	unsigned int tag;

	if (getrandom(&tag, sizeof(tag), GRND_NONBLOCK) != sizeof(tag))
		tag = getpid();
	return xasprintf("%.*s" DRAFT_ENDING, (int)length, path, tag);
}

static int create_file(struct output *output, bool force)
{
	struct stat info;
	int fd;

	/* What is there is never opened: it may be a link of either kind to something else. */
	if (force && !fstatat(output->folder_fd, written_name(output), &info, AT_SYMLINK_NOFOLLOW))
		output->draft = name_draft(output->path);
	fd = openat(output->folder_fd, written_name(output), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		    0600);
	if (fd >= 0 && fchown(fd, (uid_t)sudo_id("SUDO_UID"), (gid_t)sudo_id("SUDO_GID")))
		log__warn("'%s' stays root's: %s.", output->path, strerror(errno));
	return fd;
}

bool output__open(struct output *output, const char *path, bool force)
{
	*output = (struct output){ .fd = -1, .folder_fd = -1 };
	if (!output__is_stream(path) && (output->folder_fd = open_destination(path, force)) < 0)
		return false;
	signal(SIGXFSZ, SIG_IGN); /* so that ulimit -f is an error with a message */
	output->path = xstrdup(path);
	if (output->folder_fd >= 0)
		output->fd = create_file(output, force);
	else if (named_descriptor(path) >= 0)
		output->fd = fcntl(named_descriptor(path), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	else
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	if (output->fd >= 0)
		return true;
	log__error("cannot write '%s': %s.", path, strerror(errno));
	output__abandon(output);
	return false;
}

FILE *output__stream(struct output *output)
{
	output->stream = fdopen(output->fd, "w");
	if (!output->stream) {
		log__error("cannot write '%s': %s.", output->path, strerror(errno));
		output__discard(output);
	}
	return output->stream;
}

/* Returns 0 or a negative errno. Some file systems tell of a full disk only here. */
static int close_file(struct output *output)
{
	int err = 0;

	if (output->fd >= 0 && (output->stream ? fclose(output->stream) : close(output->fd)))
		err = -errno;
	output->stream = NULL;
	output->fd = -1;
	return err;
}

void output__abandon(struct output *output)
{
	close_file(output);
	close_fd(&output->folder_fd);
	free(output->path);
	free(output->draft);
	output->path = output->draft = NULL;
}

void output__discard(struct output *output)
{
	if (output->folder_fd >= 0)
		unlinkat(output->folder_fd, written_name(output), 0);
	output__abandon(output);
}

/* Returns NULL, or why not. */
static const char *finish(struct output *output)
{
	int err;

	if (output->stream && fflush(output->stream))
		return strerror(errno);
	if (output->stream && ferror(output->stream))
		return "a write failed, as on a full disk";
	if (output->draft && fdatasync(output->fd) && errno != EINVAL)
		return strerror(errno);
	err = close_file(output);
	if (!err && output->draft &&
	    renameat(output->folder_fd, written_name(output), output->folder_fd,
		     file_name(output->path)))
		err = -errno;
	return err ? strerror(-err) : NULL;
}

bool output__commit(struct output *output)
{
	const char *problem = finish(output);

	if (!problem) {
		output__abandon(output);
		return true;
	}
	if (output->folder_fd < 0)
		log__error("'%s' is incomplete: %s.", output->path, problem);
	else
		log__error("cannot write '%s': %s.%s", output->path, problem,
			   output->draft ? " The earlier file is as it was." : "");
	output__discard(output);
	return false;
}
