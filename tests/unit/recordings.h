/* Recordings for unit tests: made from events, and replayed as --json text. */
#pragma once

#include "base/clock.h"
#include "user/store/recorder.h"
#include "user/store/replay.h"

#define RECORDING_START (1767225600 * NS_PER_SEC) /* 2026-01-01T00:00:00Z */

/* A path that is free, in a folder that goes when the program ends. */
const char *recordings__path(void);

/* Starts a recording with a host event. */
struct recorder *recordings__begin(const struct recorder_options *options, struct interest held);
void recordings__add(struct recorder *recorder, const struct event *event);

/* Every event as a line of JSON, or NULL if the replay fails. Valid until the next call. */
const char *recordings__replay(const struct replay_options *options);
/* What the last replay logged. */
const char *recordings__log(void);

/* Runs @sql with the ordinary SQLite, and returns the last value that it gave. */
const char *recordings__sql(const char *file, const char *sql);

size_t recordings__count(const char *text, const char *part);
