/*
 * Writes events to a recording. Whenever it is killed or the disk fills, the file alone opens and
 * holds all that came before the last checkpoint.
 */
#pragma once

#include "user/model/event.h"

#define RECORDER_SMALLEST_LIMIT (256 << 10)

struct recorder_options {
	const char *path; /* as for output__open(); a stream gets the recording at the end */
	bool force;
	int64_t max_bytes;	/* 0 for no limit, else at least RECORDER_SMALLEST_LIMIT */
	bool is_all_or_nothing; /* after a failure, keep no part of it */
};

enum recorder_state {
	RECORDER_OPEN,
	RECORDER_FULL,	 /* it reached @max_bytes and takes no more */
	RECORDER_FAILED, /* the cause has been logged */
};

struct recorder;

/* NULL after logging a cause and a remedy. */
struct recorder *recorder__create(const struct recorder_options *options);

/*
 * Send EVENT_HOST first: its time is the start of the recording, and its subjects say what the
 * recording holds. A process that has had no EVENT_PROCESS gets one.
 */
struct event_sink recorder__sink(struct recorder *recorder);

/*
 * Call after each poll of a live source, with its present: it makes a checkpoint four times a
 * second. Without it, checkpoints only come every few megabytes.
 */
enum recorder_state recorder__tick(struct recorder *recorder, int64_t now);

struct recorder_totals {
	int64_t events, bytes;
};

/* Ends the recording at @now and frees @recorder. @totals may be NULL. */
enum recorder_state recorder__close(struct recorder *recorder, int64_t now,
				    struct recorder_totals *totals);
