/* The options that mean the same in every command. */
#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/cmd/advice.h"
#include "user/cmd/line_options.h"
#include "user/cmd/session.h"

enum {
	KEY_SELECTOR = 0x1000, /* plus an enum selector_key */
	KEY_NO_WRITE = KEY_SELECTOR + SELECTOR_KEY_COUNT,
	KEY_NO_MESSAGES,
	KEY_PERF_UPROBES,
	KEY_BUDGET,
	KEY_JSON,
	KEY_ALL,
	KEY_VERBOSE,
};

static const struct argp_option selector_options[] = {
	{ .doc = "Which processes (each selector may be repeated, or be a list A,B):",
	  .group = 10 },
	{ "all", KEY_ALL, NULL, 0, "Every .NET process, later ones too (the default)" },
	{ "pid", 'p', "PID[,PID]", 0, "These processes" },
	{ "process-id", 0, NULL, OPTION_ALIAS },
	{ "name", KEY_SELECTOR + SELECT_NAME, "GLOB", 0, "By app name; -n GLOB is the same" },
	{ NULL, 'n', "GLOB", OPTION_HIDDEN }, /* top has a -n of its own */
	{ "pod", KEY_SELECTOR + SELECT_POD, "[NAMESPACE/]GLOB", 0, "By Kubernetes pod" },
	{ "container", KEY_SELECTOR + SELECT_CONTAINER, "ID|NAME", 0, "By container" },
	{ "unit", KEY_SELECTOR + SELECT_UNIT, "NAME", 0, "By systemd unit" },
	{ "cgroup", KEY_SELECTOR + SELECT_CGROUP, "PATH", 0, "In this cgroup or below it" },
	{ "verbose", KEY_VERBOSE, NULL, 0, "Say what clrbpf and libbpf are doing", -2 },
	{ 0 },
};

static void add_selector(struct argp_state *state, enum selector_key key, const char *text)
{
	static const char *const flags[SELECTOR_KEY_COUNT] = {
		"-p", "--name", "--pod", "--container", "--unit", "--cgroup",
	};
	struct session_options *options = state->input;
	const char *problem = selector__add(&options->selector, key, text);

	if (problem)
		option__refuse(state, flags[key], text, problem);
}

static error_t parse_selector(int key, char *text, struct argp_state *state)
{
	struct session_options *options = state->input;

	if (key >= KEY_SELECTOR && key < KEY_SELECTOR + SELECTOR_KEY_COUNT) {
		add_selector(state, key - KEY_SELECTOR, text);
		return 0;
	}
	switch (key) {
	case 'p':
		add_selector(state, SELECT_PID, text);
		return 0;
	case 'n':
		if (option__is_number(text))
			option__refuse(state, "-n", text,
				       "expected an app's name. -p takes a process id, and --top a "
				       "number of rows; for a name of digits, use --name");
		add_selector(state, SELECT_NAME, text);
		return 0;
	case KEY_ALL:
		options->all = true;
		return 0;
	case KEY_VERBOSE:
		log__set_level(LOG_LEVEL_DEBUG);
		return 0;
	case ARGP_KEY_END:
		if (options->all && (options->selector.terms.count || options->capture.command))
			argp_error(state, "--all means every process, so it cannot go with a "
					  "selector or a command");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp selector_argp = { selector_options, parse_selector };

static const struct argp_option session_options[] = {
	{ .doc = "Tracing (or end with '-- COMMAND...' to start and trace that):", .group = 11 },
	{ "duration", 'd', "DURATION", 0, "Stop after this long: 500ms, 10s, 2m, 00:02:00" },
	{ "no-write", KEY_NO_WRITE, NULL, 0,
	  "Write nothing to any target, and say what that hides" },
	{ "no-messages", KEY_NO_MESSAGES, NULL, 0, "Leave out exception messages" },
	{ "budget", KEY_BUDGET, "PERCENT", 0,
	  "Give up detail when clrbpf uses more of a core (default 30)" },
	{ "perf-uprobes", KEY_PERF_UPROBES, NULL, 0, "Attach as on kernels without uprobe_multi" },
	{ 0 },
};

static const char *advice_for_argument(const char *text)
{
	const char *for_verb = advice__for_verb(text);

	if (for_verb)
		return for_verb;
	if (text__ends_with(text, ".clrbpf"))
		return access(text, F_OK) == 0 ? "put -i before a recording to read"
					       : "put -i before a recording to read, or -o before "
						 "one for 'record' to write";
	if (isdigit((unsigned char)*text))
		return "put -p before a process id";
	return "put -- before a command, or --name before an app's name";
}

static error_t parse_session(int key, char *text, struct argp_state *state)
{
	struct session_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options;
		state->child_inputs[1] = &options->replay;
		state->child_inputs[2] = &options->record;
		state->child_inputs[3] = &options->capture.lines;
		return 0;
	case 'd':
		options->duration_ns = option__duration(state, "-d", text, NS_PER_SEC);
		if (!options->duration_ns)
			option__refuse(state, "-d", text, "leave -d out to trace until Ctrl-C");
		options->replay.duration_ns = options->duration_ns;
		return 0;
	case KEY_NO_WRITE:
		options->capture.no_write = true;
		return 0;
	case KEY_NO_MESSAGES:
		options->capture.no_messages = true;
		return 0;
	case KEY_BUDGET:
		options->capture.budget_percent = option__percent(state, "--budget", text);
		return 0;
	case KEY_PERF_UPROBES:
		options->capture.perf_uprobes = true;
		return 0;
	case ARGP_KEY_ARG:
		if (!state->quoted)
			option__refuse(state, "argument", text, advice_for_argument(text));
		options->capture.command = state->argv + state->next - 1;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (options->capture.command && selector__uses(&options->selector, SELECT_PID))
			argp_error(state, "give either -p or a command, not both");
		if (options->capture.command && options->replay.path)
			argp_error(state, "give either -i or a command, not both");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child session_children[] = {
	{ &selector_argp }, { &replay_argp }, { &keep_argp }, { &line_options_argp }, { 0 },
};

const struct argp session_argp = { session_options, parse_session, .children = session_children };

static const struct argp_option json_options[] = {
	{ "json", KEY_JSON, NULL, 0, "Print one JSON object a line" },
	{ 0 },
};

static error_t parse_json(int key, char *text UNUSED, struct argp_state *state)
{
	if (key != KEY_JSON)
		return ARGP_ERR_UNKNOWN;
	((struct session_options *)state->input)->json = true;
	return 0;
}

const struct argp json_argp = { json_options, parse_json };

void session_options__free(struct session_options *options)
{
	selector__free(&options->selector);
}
