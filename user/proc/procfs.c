#include "user/proc/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "user/model/schema.h"

/* A user in a thousand groups still fits. */
#define STATUS_SIZE_LIMIT 16384

/* Counted from 1, as in proc(5). */
enum stat_field {
	STAT_NAME = 2,
	STAT_MAJOR_FAULTS = 12,
	STAT_START_TIME = 22,
};

ssize_t procfs__read(int folder_fd, const char *name, char *buffer, size_t size)
{
	int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
	ssize_t length;

	buffer[0] = '\0';
	if (fd < 0)
		return -errno;
	/* The kernel makes these files in one piece, so one read gets all that fits. */
	length = read(fd, buffer, size - 1);
	if (length < 0)
		length = -errno;
	else
		buffer[length] = '\0';
	close(fd);
	return length;
}

int64_t procfs__number(const char *text)
{
	text += strspn(text, " \t");
	return isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : UNKNOWN;
}

/* What follows @key on its line, or "". */
static const char *find_line(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = text; (at = strstr(at, key)); at += length)
		if ((at == text || at[-1] == '\n') && isblank((unsigned char)at[length]))
			return at + length;
	return "";
}

int64_t procfs__value(const char *text, const char *key)
{
	return procfs__number(find_line(text, key));
}

static int64_t kilobytes(const char *text, const char *key)
{
	int64_t value = procfs__value(text, key);

	return value < 0 || value > INT64_MAX / 1024 ? UNKNOWN : value * 1024;
}

/* Of the numbers on a line, the one at @index, or the last if there are fewer. */
static int64_t column(const char *line, size_t index)
{
	int64_t value = UNKNOWN;

	for (size_t i = 0; i <= index && procfs__number(line) != UNKNOWN; i++) {
		value = procfs__number(line);
		line += strspn(line, " \t");
		line += strspn(line, "0123456789");
	}
	return value;
}

void proc_status__parse(struct proc_status *status, const char *text)
{
	const char *state = find_line(text, "State:");

	*status = (struct proc_status){
		.thread_group = procfs__value(text, "Tgid:"),
		.parent = procfs__value(text, "PPid:"),
		.ns_pid = column(find_line(text, "NSpid:"), SIZE_MAX),
		.uid = column(find_line(text, "Uid:"), 1),
		.threads = procfs__value(text, "Threads:"),
		.rss_bytes = kilobytes(text, "VmRSS:"),
		.anon_bytes = kilobytes(text, "RssAnon:"),
		.file_bytes = kilobytes(text, "RssFile:"),
		.shmem_bytes = kilobytes(text, "RssShmem:"),
		.switches =
			aggregate(AGGREGATE_SUM, procfs__value(text, "voluntary_ctxt_switches:"),
				  procfs__value(text, "nonvoluntary_ctxt_switches:")),
		.is_running = state[strspn(state, " \t")] == 'R',
	};
}

bool proc_stat__parse(struct proc_stat *stat, const char *text)
{
	/* The name can hold spaces and brackets of its own. */
	const char *at = strrchr(text, ')');

	for (int field = STAT_NAME + 1; at && (at = strchr(at + 1, ' ')); field++) {
		if (field == STAT_MAJOR_FAULTS)
			stat->major_faults = procfs__number(at);
		if (field == STAT_START_TIME) {
			stat->start_ticks = procfs__number(at);
			return stat->start_ticks != UNKNOWN && stat->major_faults != UNKNOWN;
		}
	}
	return false;
}

static bool read_status(struct proc_status *status, int proc_fd, const char *path)
{
	char text[STATUS_SIZE_LIMIT];
	bool found = procfs__read(proc_fd, path, text, sizeof(text)) > 0;

	proc_status__parse(status, text);
	return found;
}

bool proc_status__read(struct proc_status *status, int proc_fd)
{
	return read_status(status, proc_fd, "status");
}

bool proc_status__read_thread(struct proc_status *status, int proc_fd, pid_t tid)
{
	char path[40];

	snprintf(path, sizeof(path), "task/%d/status", tid);
	return read_status(status, proc_fd, path);
}

bool proc_stat__read(struct proc_stat *stat, int proc_fd)
{
	char text[1024];

	return procfs__read(proc_fd, "stat", text, sizeof(text)) > 0 &&
	       proc_stat__parse(stat, text);
}

void procfs__each_id(int folder_fd, const char *name, bool (*visit)(void *context, pid_t id),
		     void *context)
{
	int fd = openat(folder_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!folder) {
		close_fd(&fd);
		return;
	}
	while ((entry = readdir(folder))) {
		int64_t id = procfs__number(entry->d_name);

		if (id != UNKNOWN && !visit(context, (pid_t)id))
			break;
	}
	closedir(folder);
}

bool procfs__thread_name(int proc_fd, pid_t tid, char name[THREAD_NAME_SIZE])
{
	char path[40];

	snprintf(path, sizeof(path), "task/%d/comm", tid);
	if (procfs__read(proc_fd, path, name, THREAD_NAME_SIZE) <= 0)
		return false;
	name[strcspn(name, "\n")] = '\0';
	return true;
}

pid_t procfs__own_tid(int proc_fd, pid_t tid)
{
	char name[40], text[STATUS_SIZE_LIMIT];

	snprintf(name, sizeof(name), "task/%d/status", tid);
	if (procfs__read(proc_fd, name, text, sizeof(text)) < 0)
		return 0;
	return (pid_t)MAX(column(find_line(text, "NSpid:"), SIZE_MAX), 0);
}

/* The last two fields of "syscall", which is just "running" for a thread on a CPU. */
struct blocked_at procfs__blocked_at(int proc_fd, pid_t tid)
{
	char path[40], text[256], *last, *before;

	snprintf(path, sizeof(path), "task/%d/syscall", tid);
	procfs__read(proc_fd, path, text, sizeof(text));
	last = strrchr(text, ' ');
	before = last ? memrchr(text, ' ', last - text) : NULL;
	if (!before)
		return (struct blocked_at){ 0 };
	return (struct blocked_at){ strtoull(before, NULL, 16), strtoull(last, NULL, 16) };
}
