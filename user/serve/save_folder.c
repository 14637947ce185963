#include "user/serve/save_folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/output.h"
#include "base/text.h"
#include "base/vec.h"

#define LOCK_NAME ".lock"
#define APP_LENGTH_LIMIT 48
#define DIGITS "[0-9][0-9]"
#define NAME_PATTERN                                                                               \
	DIGITS DIGITS DIGITS DIGITS "T" DIGITS DIGITS DIGITS "Z-*" SAVE_FOLDER_EXTENSION

static int open_or_create(const char *path)
{
	int fd = output__open_folder(path), parent_fd;
	char *parent, *name;

	if (fd != -ENOENT)
		return fd;
	parent = xstrdup(path);
	name = xstrdup(path);
	parent_fd = open_or_create(dirname(parent));
	if (parent_fd < 0)
		fd = parent_fd;
	else if (mkdirat(parent_fd, basename(name), 0755) && errno != EEXIST)
		fd = -errno;
	else
		fd = output__open_folder(path);
	close_fd(&parent_fd);
	free(parent);
	free(name);
	return fd;
}

static const char *claim(struct save_folder *folder)
{
	struct stat info;

	if (folder->fd == -ELOOP)
		return "the way there is a link that loops or is another user's";
	if (folder->fd < 0)
		return strerror(-folder->fd);
	if (fstat(folder->fd, &info))
		return strerror(errno);
	if (!output__trusts(info.st_uid))
		return "it belongs to another user";
	if (info.st_mode & (S_IWGRP | S_IWOTH))
		return "others can write to it ('chmod go-w' stops that)";

	folder->lock_fd =
		openat(folder->fd, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (folder->lock_fd < 0)
		return strerror(errno);
	/* A lock of this kind is not passed on to the guardian, which may outlive us. */
	if (lockf(folder->lock_fd, F_TLOCK, 0))
		return errno == EAGAIN || errno == EACCES ? "another 'clrbpf serve' is using it"
							  : strerror(errno);
	return NULL;
}

char *save_folder__open(struct save_folder *folder, const char *path)
{
	const char *problem;

	*folder = (struct save_folder){ .fd = open_or_create(path), .lock_fd = -1 };
	problem = claim(folder);
	if (problem)
		return xasprintf("cannot keep recordings in '%s': %s. Choose a folder with --dir",
				 path, problem);
	folder->path = realpath(path, NULL) ?: xstrdup(path);
	return NULL;
}

void save_folder__close(struct save_folder *folder)
{
	close_fd(&folder->lock_fd);
	close_fd(&folder->fd);
	free(folder->path);
	folder->path = NULL;
}

static bool is_taken(const struct save_folder *folder, const char *name)
{
	char *file = xasprintf("%s" SAVE_FOLDER_EXTENSION, name);
	struct stat info;
	bool taken = fstatat(folder->fd, file, &info, AT_SYMLINK_NOFOLLOW) == 0;

	free(file);
	return taken;
}

char *save_folder__new_name(const struct save_folder *folder, int64_t time, const char *condition,
			    const char *app)
{
	time_t seconds = time / NS_PER_SEC;
	char stamp[32], *stem, *name;
	int word = 0;
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
	while (isalpha((unsigned char)condition[word]))
		word++;
	stem = xasprintf("%s-%.*s%s%.*s", stamp, word, condition, app ? "-" : "", APP_LENGTH_LIMIT,
			 app ?: "");
	/* No dots either: an app called "x.day" must not look like another's second file. */
	for (char *c = stem; *c; c++)
		if (!isalnum((unsigned char)*c) && *c != '-')
			*c = '_';

	name = xstrdup(stem);
	for (int number = 2; is_taken(folder, name); number++) {
		free(name);
		name = xasprintf("%s-%d", stem, number);
	}
	free(stem);
	return name;
}

static int is_recording(const struct dirent *entry)
{
	return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0;
}

static bool belongs_to(const char *file, const char *name)
{
	return name && text__starts_with(file, name) && file[strlen(name)] == '.';
}

static int64_t size_of(const struct save_folder *folder, const char *file)
{
	struct stat info;

	if (fstatat(folder->fd, file, &info, AT_SYMLINK_NOFOLLOW) || !S_ISREG(info.st_mode))
		return 0;
	return info.st_size;
}

void save_folder__trim(const struct save_folder *folder, int64_t budget, const char *keep)
{
	struct dirent **files = NULL;
	int count = scandirat(folder->fd, ".", &files, is_recording, alphasort);
	int64_t total = 0;

	for (int i = 0; i < count; i++)
		total += size_of(folder, files[i]->d_name);
	for (int i = 0; i < count; i++) {
		const char *file = files[i]->d_name;
		int64_t size = total > budget ? size_of(folder, file) : 0;

		if (size && !belongs_to(file, keep) && unlinkat(folder->fd, file, 0) == 0) {
			log__info("deleted %s to stay within --max-disk", file);
			total -= size;
		}
		free(files[i]);
	}
	free(files);
}
