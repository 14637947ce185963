/*
 * A process for long reads of what cannot be trusted. It is clrbpf started afresh, so it holds
 * nothing but what it is given, and it cannot stall its parent.
 */
#pragma once

#include <sys/types.h>

#include "base/cursor.h"

/* It runs as "clrbpf --worker JOB", with its request on stdin and the files from descriptor 3 on.
 */
#define WORKER_FLAG "--worker"
#define WORKER_FIRST_FD 3
#define WORKER_FILE_LIMIT 4
#define WORKER_MESSAGE_LIMIT (128u << 20)

struct worker {
	pid_t pid;
	int output_fd; /* readable when it has sent more, or has ended */

	/* The message that is arriving. */
	struct worker_header {
		uint32_t tag, size;
	} header;
	uint8_t *body;
	size_t received; /* of the two together */
};

enum worker_news {
	WORKER_IS_BUSY,
	WORKER_HAS_SENT,
	WORKER_HAS_ENDED, /* or has sent what cannot be a message */
};

/* Returns 0 or a negative errno. */
int worker__start(struct worker *worker, const char *job, const void *request, size_t size,
		  const int *files, size_t file_count);
/* Never waits. A message cannot be trusted, and is lent until the next call. */
enum worker_news worker__receive(struct worker *worker, uint32_t *tag, struct cursor *body);
/* Kills it unless it has ended, closes its descriptors and returns its wait status. */
int worker__end(struct worker *worker);

/* In the worker: sends a message, or exits. */
void worker__send(uint32_t tag, const void *body, size_t size);

struct worker_limits {
	uint64_t memory_bytes, output_bytes; /* the second, of any file that it writes */
	int64_t time_ns;		     /* then SIGALRM ends it */
};

/*
 * For good, leaves the calling process no privilege and no way to open anything: it can compute,
 * use its descriptors and exit, which it must do with _exit(). It dies with its parent, and first
 * when memory runs out. False if that could not be made so.
 */
bool worker__confine(const struct worker_limits *limits);
