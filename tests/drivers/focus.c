/*
 * focus -p PID: traces nothing until a line on stdin gives a mask of subjects to focus on.
 * Prints events as JSON, and {"event":"focus"} after all that came of the earlier focus.
 */
#include <poll.h>

#include "user/cmd/session.h"
#include "user/model/event_json.h"

static const struct process *focused;

static void handle(UNUSED void *context, const struct event *event)
{
	if (event->kind == EVENT_PROCESS && !focused)
		focused = process__ref(event->process);
	event_json__print(stdout, event);
}

static bool tick(UNUSED void *context, struct source *source)
{
	static bool has_changed;
	char line[32];

	if (has_changed)
		puts("{\"event\":\"focus\"}");
	has_changed = focused && poll(&(struct pollfd){ .events = POLLIN }, 1, 0) > 0;
	if (!has_changed)
		return true;
	if (!fgets(line, sizeof(line), stdin))
		return false;
	source->ops->focus(source, focused, (struct interest){ strtoul(line, NULL, 0) });
	return true;
}

int main(int argc, char **argv)
{
	struct session_options options = {
		.capture.later_subjects = SUBJECT_CPU | SUBJECT_OFF_CPU | SUBJECT_THREADS,
	};
	int status;

	command__parse(&session_argp, argc, argv, &options);
	status = session__run(&options, &(struct view){ handle, tick });
	process__unref(focused);
	session_options__free(&options);
	return status;
}
