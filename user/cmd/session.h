/* What the commands that show events share: their options, their source and their loop. */
#pragma once

#include "user/capture/capture.h"
#include "user/cmd/command.h"
#include "user/cmd/recording.h"

struct session_options {
	struct selector selector;
	struct capture_options capture; /* a command fills in its interest */
	int64_t duration_ns;		/* 0 for no limit */
	struct replay_options replay;	/* its path is NULL without -i */
	struct recorder_options record; /* its path is NULL without --record */
	bool all;
	bool json;
};

/* Children for a command's argp. Each takes the same struct session_options as its input. */
extern const struct argp selector_argp; /* --all, -p, --name and so on */
extern const struct argp session_argp;	/* those, and -d, --no-write, -- COMMAND and so on */
extern const struct argp json_argp;

void session_options__free(struct session_options *options);

/* What a command does with the events. Only @handle is required. */
struct view {
	void (*handle)(void *context, const struct event *event);
	/* After each poll, so every SOURCE_POLL_MS or sooner. False ends the run. */
	bool (*tick)(void *context, struct source *source);
	void *context;
};

/*
 * Opens the source and feeds @view until the time is up, a signal asks to stop or the source ends.
 * Flushes stdout as it goes. When it returns the targets are as they were, and the result is the
 * exit status. After STATUS_FAILED the view may have had no event at all.
 */
int session__run(struct session_options *options, const struct view *view);

/* Whether @status, from session__run(), means that its recording could not all be read. */
bool session__replay_failed(const struct session_options *options, int status);

/* The parts of session__run(), for a command that has a loop of its own. */
struct source *session__open(struct session_options *options, struct event_sink sink);
/* True once SIGINT, SIGTERM, SIGHUP or SIGPIPE has arrived after session__open(). */
bool session__stop_requested(void);
/* False if the run should end. A reader that has left, as head does, is no failure. */
bool session__flush(int *state);
/* Finishes and frees @source. Returns the exit status, given the last result of poll. */
int session__close(struct source *source, int state);
