/*
 * Writes a recording from a child process. The fork is the snapshot: the child sees the events as
 * they were, and capture never waits for the disk.
 */
#pragma once

#include <sys/types.h>

#include "user/serve/day.h"
#include "user/serve/save_folder.h"

#define SAVER_SMALLEST_BUDGET (1 << 20)

struct save_request {
	const struct save_folder *folder;
	int64_t disk_budget;
	const struct window *recent;
	struct day *day;
	int64_t start, now; /* no event is older than @start */

	int64_t time; /* these three name the files */
	const char *condition, *app;
};

struct save_outcome {
	bool saved;
	char text[512]; /* the name of the file, or why there is none */
};

/* All zeroes is idle. */
struct saver {
	pid_t child;
	int outcome_fd;
};

/* Returns 0 or a negative errno. */
int saver__start(struct saver *saver, const struct save_request *request);
/* False if the child needs more than @timeout_ms yet. Else @saver is idle again. */
bool saver__collect(struct saver *saver, int timeout_ms, struct save_outcome *outcome);
