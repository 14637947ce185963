#include "user/proc/host_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "user/proc/procfs.h"

#define FILE_SIZE_LIMIT (8 << 20)

enum passwd_field {
	PASSWD_NAME = 0,
	PASSWD_UID = 2,
	PASSWD_HOME = 5,
	PASSWD_FIELDS_USED,
};

/* The same folder on another mount is another root: other things may be mounted below it. */
static bool is_same_root(int a, int b)
{
	struct statx first = { 0 }, second = { 0 };

	statx(a, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &first);
	statx(b, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &second);
	return first.stx_ino == second.stx_ino && first.stx_mnt_id == second.stx_mnt_id;
}

void host_files__open(struct host_files *host)
{
	static const char *const paths[] = { "/proc/1/root", "/" };

	host->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = open(paths[i], O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && !(host->count && is_same_root(host->roots[0], fd)))
			host->roots[host->count++] = fd;
		else
			close_fd(&fd);
	}
}

void host_files__close(struct host_files *host)
{
	while (host->count)
		close_fd(&host->roots[--host->count]);
}

static DIR *open_folder(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder)
		close_fd(&fd);
	return folder;
}

void host_files__list(const struct host_files *host, const char *path,
		      bool (*visit)(void *context, const char *name), void *context)
{
	bool more = true;

	for (size_t i = 0; more && i < host->count; i++) {
		DIR *folder = open_folder(host->roots[i], path);
		const struct dirent *entry;

		if (!folder)
			continue;
		while (more && (entry = readdir(folder)))
			more = entry->d_name[0] == '.' || visit(context, entry->d_name);
		closedir(folder);
	}
}

static char *read_text(int root_fd, const char *path)
{
	int fd = file__open_in_root(root_fd, path);
	char *text = NULL;

	if (fd >= 0)
		file__read_all(fd, FILE_SIZE_LIMIT, &text);
	close_fd(&fd);
	return text;
}

json_t *host_files__json(const struct host_files *host, const char *format, ...)
{
	json_t *json = NULL;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	for (size_t i = 0; !json && i < host->count; i++) {
		char *text = read_text(host->roots[i], path);

		/* An OCI spec holds limits of 2^64 - 1, which do not fit Jansson's integers. */
		json = text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
		free(text);
	}
	return json;
}

bool user_entry__find(struct user_entry *user, char *passwd, int64_t uid)
{
	char *line, *fields[PASSWD_FIELDS_USED];

	while ((line = strsep(&passwd, "\n"))) {
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, ":");
		if (!fields[PASSWD_HOME] || fields[PASSWD_NAME][0] == '#' || uid < 0 ||
		    procfs__number(fields[PASSWD_UID]) != uid)
			continue;
		snprintf(user->name, sizeof(user->name), "%s", fields[PASSWD_NAME]);
		snprintf(user->home, sizeof(user->home), "%s", fields[PASSWD_HOME]);
		return true;
	}
	return false;
}

bool host_files__user(const struct host_files *host, int64_t uid, struct user_entry *user)
{
	bool found = false;

	for (size_t i = 0; !found && i < host->count; i++) {
		char *text = read_text(host->roots[i], "/etc/passwd");

		found = user_entry__find(user, text, uid);
		free(text);
	}
	return found;
}
