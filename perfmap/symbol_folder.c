#include "perfmap/symbol_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define PROC_FILE_LIMIT (4u << 20)
#define STAT_START_TIME 22
/* A file's time is that of the last timer tick. */
#define CLOCK_SLACK_NS (10 * NS_PER_MS)

static char *read_path(pid_t pid)
{
	static const char *const settings[] = { "DOTNET_PerfMapJitDumpPath=",
						"COMPlus_PerfMapJitDumpPath=" };
	size_t size;
	char *environment = file__read_proc(pid, "environ", PROC_FILE_LIMIT, &size), *path = NULL;
	const char *value = NULL;

	for (size_t i = 0; environment && !value && i < ARRAY_SIZE(settings); i++) {
		for (const char *at = environment; at < environment + size; at += strlen(at) + 1) {
			if (text__starts_with(at, settings[i]))
				value = at + strlen(settings[i]);
		}
	}
	if (value && *value && *value != '/') {
		char *link = xasprintf("/proc/%d/cwd", pid), folder[PATH_MAX] = "";

		if (readlink(link, folder, sizeof(folder) - 1) > 0)
			path = xasprintf("%s/%.*s", folder, PATH_MAX, value);
		free(link);
	}
	path = path ?: xstrndup(value && *value ? value : "/tmp", PATH_MAX);
	free(environment);
	return path;
}

/* The last number on a line of /proc/PID/status. */
static long last_number(const char *status, const char *label, long otherwise)
{
	const char *line = status ? strstr(status, label) : NULL;
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtol(tab, NULL, 10) : otherwise;
}

static int64_t read_start(pid_t pid)
{
	char *stat = file__read_proc(pid, "stat", PROC_FILE_LIMIT, NULL);
	const char *at = stat ? strrchr(stat, ')') : NULL;
	int64_t booted = clock__wall() - clock__read(CLOCK_BOOTTIME), started;

	for (int field = 2; at && field < STAT_START_TIME; field++)
		at = strchr(at + 1, ' ');
	started = at ? booted + strtoll(at, NULL, 10) * (NS_PER_SEC / sysconf(_SC_CLK_TCK))
		     : clock__wall();
	free(stat);
	return started;
}

void symbol_folder__read(struct symbol_folder *folder, pid_t pid, int root_fd)
{
	char *status = file__read_proc(pid, "status", PROC_FILE_LIMIT, NULL);

	*folder = (struct symbol_folder){
		.pid = pid,
		.own_pid = (pid_t)last_number(status, "\nNSpid:", pid),
		.owner = last_number(status, "\nUid:", 0),
		.started_ns = read_start(pid),
		.root_fd = root_fd,
		.path = read_path(pid),
	};
	free(status);
}

void symbol_folder__free(struct symbol_folder *folder)
{
	free(folder->path);
}

int symbol_folder__open(const struct symbol_folder *folder, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int path_fd = (int)syscall(SYS_openat2, folder->root_fd, path, &how, sizeof(how)), fd;
	struct stat info;
	char *itself;

	if (path_fd < 0)
		return -errno;
	itself = xasprintf("/proc/self/fd/%d", path_fd);
	fd = fstat(path_fd, &info) || S_ISLNK(info.st_mode) ? -ELOOP : file__open_regular(itself);
	free(itself);
	close(path_fd);
	return fd;
}

bool symbol_folder__is_stale(const struct symbol_folder *folder, const struct stat *info)
{
	int64_t seconds = MAX(MIN(info->st_mtim.tv_sec, INT64_MAX / NS_PER_SEC - 1), 0);

	return seconds * NS_PER_SEC + info->st_mtim.tv_nsec < folder->started_ns - CLOCK_SLACK_NS;
}
