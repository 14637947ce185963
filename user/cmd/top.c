#include <unistd.h>

#include "user/cmd/frame_options.h"
#include "user/cmd/session.h"
#include "user/model/event_json.h"
#include "user/tui/batch.h"
#include "user/tui/display.h"
#include "user/tui/process_table.h"
#include "user/tui/terminal.h"

#define LONGEST_INTERVAL_NS (60 * NS_PER_SEC)
#define HEAP_INTERVAL_NS (3 * NS_PER_SEC)
#define HEAP_ROWS 2000
#define CHAINS_INTERVAL_NS NS_PER_SEC

enum {
	OPTION_INTERVAL = 0x100,
	OPTION_SORT
};

struct top {
	struct session_options session;
	bool is_batch, plumbing;
	int64_t frame_limit; /* 0 for none */
	int64_t interval_ns;
	size_t sort;

	struct board *board;
	struct feed feed;
};

static const struct argp_option options[] = {
	{ "batch", 'b', NULL, 0, "Print frames as plain text, as into a pipe" },
	{ "iterations", 'n', "N", 0,
	  "Print N frames and stop; implies --batch. With a name for N, it is --name" },
	{ "interval", OPTION_INTERVAL, "DURATION", 0,
	  "Time between frames, 1s to 60s (default 1s)" },
	{ "refresh-interval", 0, NULL, OPTION_ALIAS },
	{ "sort", OPTION_SORT, "COLUMN", 0, "Sort by a column, such as cpu, mem, gc% or exc" },
	{ 0 },
};

static size_t parse_sort(struct argp_state *state, const char *text)
{
	int column = process_table__column(text);
	char known[512] = "expected one of";

	for (size_t i = 0; column < 0 && i < process_layout.count; i++)
		if (process_layout.columns[i].key)
			snprintf(known + strlen(known), sizeof(known) - strlen(known), " %s",
				 process_layout.columns[i].title);
	if (column < 0)
		option__refuse(state, "--sort", text, known);
	return MAX(column, 0);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct top *top = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &top->session;
		state->child_inputs[2] = &top->plumbing;
		return 0;
	case 'b':
		top->is_batch = true;
		return 0;
	case 'n':
		if (!option__is_number(text)) {
			selector__add(&top->session.selector, SELECT_NAME, text);
			return 0;
		}
		top->is_batch = true;
		top->frame_limit = option__int(state, "-n", text, 1, INT32_MAX);
		return 0;
	case OPTION_INTERVAL:
		top->interval_ns = option__duration(state, "--interval", text, NS_PER_SEC);
		if (top->interval_ns < NS_PER_SEC || top->interval_ns > LONGEST_INTERVAL_NS)
			option__refuse(state, "--interval", text,
				       "expected 1s to 60s: figures are counted once a second");
		return 0;
	case OPTION_SORT:
		top->sort = parse_sort(state, text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	options,
	parse_option,
	"[-- COMMAND...]",
	"Shows a row for each .NET process, with those in trouble first. Enter opens one: its GCs, "
	"exceptions, hottest methods, locks and threads. ? lists the keys."
	"\vExamples:\n"
	"  sudo clrbpf top\n"
	"  sudo clrbpf top --pod 'shop/*' --sort mem\n"
	"  sudo clrbpf top --batch -n 3 > top.txt\n"
	"  sudo clrbpf top --json --interval 10s\n"
	"  clrbpf top -i incident.clrbpf",
	(const struct argp_child[]){ { &session_argp }, { &json_argp }, { &plumbing_argp }, { 0 } },
};

static void handle(void *context, const struct event *event)
{
	struct top *top = context;

	board__handle(top->board, event);
	if (top->session.json && (event->kind == EVENT_EXIT || event->kind == EVENT_LOST))
		event_json__print(stdout, event);
}

static bool open_source(struct top *top)
{
	top->feed.sink = (struct event_sink){ handle, top };
	top->feed.source = session__open(&top->session, feed__input(&top->feed));
	return top->feed.source;
}

static bool may_go_on(const struct top *top)
{
	return !session__stop_requested() &&
	       (!top->session.duration_ns ||
		top->feed.now - top->feed.start < top->session.duration_ns);
}

static int run_batch(struct top *top)
{
	struct batch batch = { stdout, top->session.json, top->sort, top->interval_ns };
	bool wants_more = true;
	int status;

	if (!open_source(top))
		return STATUS_FAILED;
	while (wants_more && may_go_on(top) && top->feed.state == SOURCE_MORE) {
		feed__step(&top->feed, SOURCE_POLL_MS * NS_PER_MS);
		board__advance(top->board, top->feed.now);
		batch__tick(&batch, top->board);
		wants_more = session__flush(&top->feed.state) &&
			     (!top->frame_limit || batch.frames < top->frame_limit);
	}
	status = session__close(top->feed.source, top->feed.state);
	if (top->feed.state >= 0)
		batch__finish(&batch, top->board, wants_more);
	return status;
}

static int show_screen(struct top *top, struct console *console)
{
	struct display display;

	if (!display__start(&display, &top->feed, console, top->sort, top->interval_ns)) {
		log__error("Cannot set up this terminal. Set TERM=xterm, or use --batch.");
		session__close(top->feed.source, SOURCE_MORE);
		return STATUS_FAILED;
	}
	while (may_go_on(top) && display__step(&display))
		continue;
	display__stop(&display);
	return session__close(top->feed.source, top->feed.state);
}

static int run_screen(struct top *top)
{
	struct console console;
	int status;

	console__open(&console, top->board, top->session.capture.command);
	top->session.capture.command_output = MAX(console.command_pipe[1], 0);
	top->session.capture.later_subjects = ui__later_subjects();
	top->session.capture.heap =
		(struct heap_options){ HEAP_INTERVAL_NS, .is_paced = true, .row_limit = HEAP_ROWS };
	top->session.capture.chains.interval_ns = CHAINS_INTERVAL_NS;
	status = open_source(top) ? show_screen(top, &console) : STATUS_FAILED;
	console__close(&console);
	return status;
}

static int run(int argc, char **argv)
{
	struct top top = { .interval_ns = NS_PER_SEC, .sort = process_layout.sort };
	int status;

	command__parse(&argp, argc, argv, &top);
	top.session.capture.interest.subjects = SUBJECT_GC | SUBJECT_JIT | SUBJECT_EXCEPTIONS |
						SUBJECT_LOCKS | SUBJECT_USAGE | SUBJECT_ROUTES;
	top.session.capture.samples_throw_storms = true;
	top.board = board__new(MAX(top.interval_ns, RATE_WINDOW_NS));
	top.board->plumbing = top.plumbing;
	terminal__adopt_locale();
	if (top.is_batch || top.session.json || !terminal__is_available())
		status = run_batch(&top);
	else
		status = run_screen(&top);

	feed__free(&top.feed);
	board__free(top.board);
	session_options__free(&top.session);
	return status;
}

const struct command top_command = {
	"top",
	"Which process is in trouble right now?",
	&argp,
	run,
};
