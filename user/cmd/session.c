#include "user/cmd/session.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "user/capture/child.h"

/* timeout(1) signals its child and then the child's group, which is one request. */
#define SAME_REQUEST_NS (200 * NS_PER_MS)

static volatile sig_atomic_t stop_requested;

static void request_stop(int signal)
{
	static int64_t first_request;

	stop_requested = signal;
	if (signal != SIGINT && signal != SIGTERM)
		return;
	first_request = first_request ?: clock__monotonic();
	/* Asked twice, as when stdout is blocked: the guardian restores the targets anyway. */
	if (clock__monotonic() - first_request > SAME_REQUEST_NS)
		quick_exit(STATUS_FAILED);
}

static void catch_signals(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };
	struct sigaction action = { .sa_handler = request_stop, .sa_flags = SA_RESTART }, before;

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* nohup ignores SIGHUP, and means it. */
		if (signals[i] == SIGHUP && sigaction(SIGHUP, NULL, &before) == 0 &&
		    before.sa_handler == SIG_IGN)
			continue;
		sigaction(signals[i], &action, NULL);
	}
}

bool session__stop_requested(void)
{
	return stop_requested;
}

struct source *session__open(struct session_options *options, struct event_sink sink)
{
	static char line[64 << 10];

	/* A command shares stdout, and its output must not land in the middle of a line. */
	if (options->capture.command && !options->capture.command_output)
		setvbuf(stdout, line, _IOLBF, sizeof(line));
	catch_signals();
	options->capture.selector = &options->selector;
	return recording__open_source(options, sink);
}

int session__close(struct source *source, int state)
{
	int status;

	source->ops->finish(source);
	status = state < 0 ? STATUS_FAILED : source->exit_status;
	source->ops->free(source);
	/* Ctrl-C reaches a command too, and which of the two acts first is chance. */
	return stop_requested && status == STATUS_SIGNAL_BASE + stop_requested ? STATUS_DONE
									       : status;
}

bool session__flush(int *state)
{
	if (fflush(stdout) == 0)
		return true;
	if (errno != EPIPE) {
		*state = -errno;
		log__error("Cannot write the output: %s.", strerror(errno));
	}
	return false;
}

int session__run(struct session_options *options, const struct view *view)
{
	struct source *source =
		session__open(options, (struct event_sink){ view->handle, view->context });
	int64_t deadline = INT64_MAX;
	int state;

	if (!source)
		return STATUS_FAILED;
	if (options->duration_ns && !options->replay.path) /* replay ends by itself */
		deadline = source->ops->now(source) + options->duration_ns;
	do {
		int64_t left_ms = (deadline - source->ops->now(source)) / NS_PER_MS + 1;

		state = source->ops->poll(source, (int)MAX(MIN(left_ms, SOURCE_POLL_MS), 0));
	} while ((!view->tick || view->tick(view->context, source)) && session__flush(&state) &&
		 state == SOURCE_MORE && !stop_requested && source->ops->now(source) < deadline);
	return session__close(source, state);
}

bool session__replay_failed(const struct session_options *options, int status)
{
	return options->replay.path && status == STATUS_FAILED;
}
