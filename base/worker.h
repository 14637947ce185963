/*
 * A process for long reads of what cannot be trusted. It is clrbpf started afresh, so it holds
 * nothing but what it is given, and it cannot stall its parent.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* It runs as "clrbpf --worker JOB", with its request on stdin and the files from descriptor 3 on.
 */
#define WORKER_FLAG "--worker"
#define WORKER_FIRST_FD 3
#define WORKER_FILE_LIMIT 4

struct worker {
	pid_t pid;
	int exit_fd;   /* readable once it has ended */
	int output_fd; /* its stdout: a file in memory, which can be read at any time */
};

/* Returns 0 or a negative errno. */
int worker__start(struct worker *worker, const char *job, const void *request, size_t size,
		  const int *files, size_t file_count);
bool worker__has_ended(const struct worker *worker);
/* Kills it unless it has ended, closes its descriptors and returns its wait status. */
int worker__end(struct worker *worker);

struct worker_limits {
	uint64_t memory_bytes, output_bytes;
	int64_t time_ns; /* then SIGALRM ends it */
};

/*
 * For good, leaves the calling process no privilege and no way to open anything: it can compute,
 * use its descriptors and exit, which it must do with _exit(). It dies with its parent, and first
 * when memory runs out. False if that could not be made so.
 */
bool worker__confine(const struct worker_limits *limits);
