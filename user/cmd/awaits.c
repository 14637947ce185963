/* clrbpf awaits: which async calls are pending, and what each waits for. */
#include "user/cmd/chain_view.h"

enum {
	KEY_IDLE = 0x100,
};

static const struct argp_option flags[] = {
	{ "idle", KEY_IDLE, NULL, 0, "Include the calls of libraries that only wait for work" },
	{ 0 },
};

static error_t parse(int key, char *text UNUSED, struct argp_state *state)
{
	struct chain_view *view = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = view;
	else if (key == KEY_IDLE)
		view->with_idle = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp argp = {
	flags,
	parse,
	"[-- COMMAND...]",
	"Shows the async calls that are pending, as stacks, with what each finally waits for. Such "
	"a call is on no thread, so 'clrbpf stack' cannot show it. The process is only read, and "
	"is "
	"not stopped. With -d it repeats every second, or less often if looks are slow."
	"\vExamples:\n"
	"  sudo clrbpf awaits -p 4242\n"
	"  sudo clrbpf awaits --name 'Shop*' --idle --full\n"
	"  clrbpf awaits -i incident.clrbpf",
	(const struct argp_child[]){ { &chain_view_argp }, { 0 } },
};

static int run(int argc, char **argv)
{
	struct chain_view view = { .looks = { SUBJECT_AWAITS } };

	command__parse(&argp, argc, argv, &view);
	view.shows_each = view.session.duration_ns || view.session.capture.command;
	return chain_view__end(
		&view, session__run(&view.session,
				    &(struct view){ chain_view__handle, chain_view__tick, &view }));
}

const struct command awaits_command = {
	"awaits",
	"Which async calls are pending, and what does each wait for?",
	&argp,
	run,
};
