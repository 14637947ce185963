/* What awaits and requests share: their options, waiting for each process's look, and printing it.
 */
#pragma once

#include "user/analyze/chain_looks.h"
#include "user/cmd/session.h"

struct chain_view {
	struct session_options session;
	struct chain_looks looks; /* the command sets their subject */
	bool shows_each; /* look as it comes, and not the last of each process at the end */
	bool with_idle, with_all_frames;
	size_t top; /* 0 for the default */

	VEC(const struct process *) awaited; /* of a live run: those that still owe a look */
	bool has_polled;
	size_t processes, shown;
};

/* A child for the command's argp, with the view as its input. It includes the session's options. */
extern const struct argp chain_view_argp;

/* The two halves of a struct view, whose context is a struct chain_view. */
void chain_view__handle(void *context, const struct event *event);
bool chain_view__tick(void *context, struct source *source);
/* Shows what has not been shown, and frees @view. Takes and returns the exit status. */
int chain_view__end(struct chain_view *view, int status);
