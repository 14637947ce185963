/* clrbpf profile: where CPU time, or waiting, goes. */
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "user/cmd/destination.h"
#include "user/cmd/frame_options.h"
#include "user/cmd/session.h"

#define HZ_LIMIT 10000
#define ROW_LIMIT 100000
#define PROGRESS_INTERVAL_NS (250 * NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

enum {
	OPTION_OFF_CPU = 0x200,
	OPTION_WALL,
	OPTION_IDLE,
	OPTION_REQUESTS,
	OPTION_TOP,
};

struct profile_run {
	struct session_options session;
	struct destination destination;
	struct profile_options options;
	struct profile *profile;

	bool has_started;
	int64_t processes;
	int64_t progress_at; /* 0 while no progress line is on the screen */
};

static void choose_kind(struct argp_state *state, struct profile_options *options,
			enum profile_kind kind)
{
	if (options->kind != PROFILE_CPU && options->kind != kind)
		argp_error(state, options->kind == PROFILE_REQUESTS || kind == PROFILE_REQUESTS
					  ? "--requests samples requests and not threads, so it "
					    "cannot go with --off-cpu or --wall"
					  : "--wall includes --off-cpu: give only one of them");
	options->kind = kind;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct profile_run *run = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		run->session.capture.lines.scope = LINES_IN_APP;
		state->child_inputs[0] = &run->destination;
		state->child_inputs[1] = &run->session.capture;
		state->child_inputs[2] = &run->session;
		state->child_inputs[3] = &run->options.plumbing;
		return 0;
	case 'F':
		run->session.capture.sample_hz = (int)option__int(state, "-F", arg, 1, HZ_LIMIT);
		run->session.capture.chains.sample_hz = run->session.capture.sample_hz;
		return 0;
	case OPTION_OFF_CPU:
		choose_kind(state, &run->options, PROFILE_OFF_CPU);
		return 0;
	case OPTION_WALL:
		choose_kind(state, &run->options, PROFILE_WALL);
		return 0;
	case OPTION_REQUESTS:
		choose_kind(state, &run->options, PROFILE_REQUESTS);
		return 0;
	case OPTION_TOP:
		run->options.rows = option__int(state, "--top", arg, 1, ROW_LIMIT);
		return 0;
	case OPTION_IDLE:
		run->options.idle = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "frequency", 'F', "HZ", 0, "Samples a second on each CPU (default 99, at most 10000)" },
	{ "off-cpu", OPTION_OFF_CPU, NULL, 0, "Time spent blocked or waiting for a CPU" },
	{ "wall", OPTION_WALL, NULL, 0, "Time on and off the CPU together" },
	{ "requests", OPTION_REQUESTS, NULL, 0,
	  "Time of HTTP requests by route, across awaits (19 samples a second, or -F)" },
	{ "idle", OPTION_IDLE, NULL, 0, "Include pool and runtime threads that wait for work" },
	{ "top", OPTION_TOP, "N", 0, "Rows in each table of text (default 10 or 20)" },
	{},
};

static const struct argp_child children[] = {
	{ &profile_destination_argp },
	{ &frame_options_argp },
	{ &session_argp },
	{ &plumbing_argp },
	{},
};

static const struct argp argp = {
	options,
	parse_option,
	"[-- COMMAND...]",
	"Samples the stacks of running threads until Ctrl-C or the end of -d, and shows the "
	"hottest "
	"methods or writes a flame graph. With --off-cpu or --wall it measures waiting as well. "
	"With --requests it samples the requests in flight in Kestrel, on a thread or not."
	"\vExamples:\n"
	"  sudo clrbpf profile -d 10 -o cpu.html\n"
	"  sudo clrbpf profile --off-cpu -p 4242 -d 30\n"
	"  sudo clrbpf profile --requests -p 4242 -d 30 -o requests.html\n"
	"  sudo clrbpf profile --wall -o start.pprof -- dotnet Shop.dll",
	children,
};

static void handle(void *context, const struct event *event)
{
	struct profile_run *run = context;

	run->has_started = true;
	run->processes += event->kind == EVENT_PROCESS;
	profile__handle(run->profile, event);
}

/* The cursor goes back to the start of the line, so that a message can take its place. */
static bool show_progress(void *context, struct source *source)
{
	struct profile_run *run = context;
	const struct profile_totals *totals = profile__totals(run->profile);
	int64_t now = clock__monotonic();

	if (source->fd < 0 || !totals->start || now - run->progress_at < PROGRESS_INTERVAL_NS)
		return true;
	run->progress_at = now;
	fprintf(stderr, CLEAR_LINE "%llds",
		(source->ops->now(source) - totals->start) / NS_PER_SEC);
	if (run->session.duration_ns)
		fprintf(stderr, " of %s", units__duration(run->session.duration_ns).text);
	fprintf(stderr, ": %s samples, %s %s. Ctrl-C ends it.\r", units__count(totals->count).text,
		units__count(run->processes).text, run->processes == 1 ? "process" : "processes");
	return true;
}

static int run_profile(int argc, char **argv)
{
	struct profile_run run = {};
	const struct view view = { handle, isatty(STDERR_FILENO) ? show_progress : NULL, &run };
	const struct profile_format *format;
	int status = STATUS_BAD_USAGE;

	command__parse(&argp, argc, argv, &run);
	format = destination__profile_format(&run.destination);
	if (!format)
		goto out;
	if (run.options.rows && format != &profile_formats[0])
		log__warn("--top is for text: %s holds every method.", format->name);
	status = STATUS_FAILED;
	if (!destination__check(&run.destination, run.session.replay.path))
		goto out;

	run.session.capture.interest.subjects = profile_measures[run.options.kind].subjects;
	run.options.lines = run.session.capture.lines.scope == LINES_EVERYWHERE;
	run.profile = profile__new(run.options);
	status = session__run(&run.session, &view);
	run.destination.is_partial = session__replay_failed(&run.session, status);
	if (run.progress_at)
		fputs(CLEAR_LINE, stderr);
	if (run.has_started && !destination__write_profile(&run.destination, format, run.profile))
		status = STATUS_FAILED;
out:
	profile__free(run.profile);
	session_options__free(&run.session);
	return status;
}

const struct command profile_command = {
	"profile",
	"Where does CPU time go? With --off-cpu or --wall: where does waiting go?",
	&argp,
	run_profile,
};
