#include "user/serve/saver.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "user/store/recorder.h"

#define CHILD_NICENESS 10

/* Keeps the first error for the outcome, which the parent logs and tells to `snapshot`. */
static void take_log_line(enum log_level level, const char *line, void *context)
{
	struct save_outcome *outcome = context;

	if (level != LOG_LEVEL_ERROR)
		fprintf(stderr, "clrbpf: %s\n", line);
	else if (!outcome->text[0])
		snprintf(outcome->text, sizeof(outcome->text), "%s", line);
}

static enum recorder_state write_draft(const struct window *window, int64_t span_ns, int64_t now,
				       int64_t max_bytes)
{
	struct recorder_options options = { SAVE_FOLDER_DRAFT, .is_all_or_nothing = true,
					    .max_bytes = max_bytes };
	struct recorder *recorder;
	struct event_sink sink;

	unlink(SAVE_FOLDER_DRAFT);
	recorder = recorder__create(&options);
	if (!recorder)
		return RECORDER_FAILED;
	sink = recorder__sink(recorder);
	window__replay_last(window, span_ns, &sink);
	return recorder__close(recorder, now, NULL);
}

static bool write_file(const struct save_request *request, const struct window *window,
		       const char *file, int64_t max_bytes)
{
	int64_t span_ns = INT64_MAX;
	enum recorder_state state = write_draft(window, span_ns, request->now, max_bytes);

	/* A full recording lacks its end, which is the part that matters: give up the start. */
	while (state == RECORDER_FULL && span_ns > NS_PER_MS) {
		span_ns = MIN(span_ns, request->now - request->start) / 2;
		state = write_draft(window, span_ns, request->now, max_bytes);
	}
	if (state == RECORDER_OPEN && rename(SAVE_FOLDER_DRAFT, file) == 0) {
		if (span_ns != INT64_MAX)
			log__info("%s holds only the last %s, to fit --max-disk", file,
				  units__duration(span_ns).text);
		return true;
	}
	log__error("cannot write '%s': %s.", file,
		   strerror(state == RECORDER_FULL ? EFBIG : errno));
	unlink(SAVE_FOLDER_DRAFT);
	return false;
}

static void save(const struct save_request *request, struct save_outcome *outcome)
{
	char *name = save_folder__new_name(request->folder, request->time, request->condition,
					   request->app);
	char *file = xasprintf("%s" SAVE_FOLDER_EXTENSION, name);
	char *day_file = xasprintf("%s" SAVE_FOLDER_DAY_EXTENSION, name);

	outcome->saved = write_file(request, request->recent, file, request->disk_budget / 4 * 3);
	if (outcome->saved) {
		save_folder__trim(request->folder, request->disk_budget, name);
		if (!write_file(request, day__window(request->day), day_file,
				request->disk_budget / 4))
			log__info("%s is missing: %s", day_file, outcome->text);
		save_folder__trim(request->folder, request->disk_budget, name);
		snprintf(outcome->text, sizeof(outcome->text), "%s", file);
	}
	free(day_file);
	free(file);
	free(name);
}

/* A copy of a probe's link, or of the guardian's pipe, would keep targets traced after our end. */
static void close_all_but(int a, int b)
{
	int limit = MAX(a, b) + 1;

	for (int fd = STDERR_FILENO + 1; fd < limit; fd++)
		if (fd != a && fd != b)
			close(fd);
	closefrom(limit);
}

static __attribute__((noreturn)) void be_child(const struct save_request *request, int outcome_fd)
{
	struct save_outcome outcome = { 0 };

	close_all_but(outcome_fd, request->folder->fd);
	setpriority(PRIO_PROCESS, 0, CHILD_NICENESS);
	log__set_sink(take_log_line, &outcome);
	if (fchdir(request->folder->fd))
		log__error("cannot enter '%s': %s.", request->folder->path, strerror(errno));
	else
		save(request, &outcome);
	_exit(write(outcome_fd, &outcome, sizeof(outcome)) != sizeof(outcome));
}

int saver__start(struct saver *saver, const struct save_request *request)
{
	int ends[2], err;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	child = fork();
	if (!child)
		be_child(request, ends[1]);
	err = child < 0 ? -errno : 0;
	close(ends[1]);
	if (err)
		close(ends[0]);
	else
		*saver = (struct saver){ child, ends[0] };
	return err;
}

bool saver__collect(struct saver *saver, int timeout_ms, struct save_outcome *outcome)
{
	/* Polls for the hang-up alone, which means that the child is exiting. */
	struct pollfd pipe = { saver->outcome_fd };

	if (poll(&pipe, 1, timeout_ms) <= 0)
		return false;
	if (read(saver->outcome_fd, outcome, sizeof(*outcome)) != sizeof(*outcome))
		*outcome = (struct save_outcome){ .text = "the process writing it was killed." };
	close(saver->outcome_fd);
	waitpid(saver->child, NULL, 0);
	*saver = (struct saver){ 0 };
	return true;
}
