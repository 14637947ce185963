/* Where a process writes its perf map and jitdump, and how to tell that they are its own. */
#pragma once

#include <sys/stat.h>

#include "base/util.h"

struct symbol_folder {
	pid_t pid, own_pid; /* as we see it, and as it sees itself */
	uid_t owner;
	int64_t started_ns; /* wall time */
	int root_fd;
	char *path; /* inside its root */
};

/* Borrows @root_fd. */
void symbol_folder__read(struct symbol_folder *folder, pid_t pid, int root_fd);
void symbol_folder__free(struct symbol_folder *folder);

/* Like file__open_in_root(), but -ELOOP if @path itself is a link. */
int symbol_folder__open(const struct symbol_folder *folder, const char *path);

/* Whether a file was last written before the process started. */
bool symbol_folder__is_stale(const struct symbol_folder *folder, const struct stat *info);
