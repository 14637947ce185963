#include "user/cmd/recording_input.h"

enum {
	OPTION_FROM = 0x100,
	OPTION_TO,
	OPTION_NO_MESSAGES,
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct recording_input *input = state->input;
	struct replay_options *replay = &input->replay;

	switch (key) {
	case ARGP_KEY_INIT:
		replay->selector = &input->session.selector;
		return 0;
	case 'i':
	case ARGP_KEY_ARG:
		if (replay->path)
			option__refuse(state, "FILE", arg, "only one recording is expected here");
		replay->path = arg;
		return 0;
	case OPTION_FROM:
	case OPTION_TO:
		if (moment__parse(key == OPTION_FROM ? &replay->from : &replay->to, arg))
			option__refuse(state, key == OPTION_FROM ? "--from" : "--to", arg,
				       "expected 30s, -30s (before the end), 09:30:05 or "
				       "2026-01-31T09:30:05Z");
		return 0;
	case OPTION_NO_MESSAGES:
		replay->no_messages = true;
		return 0;
	case ARGP_KEY_END:
		if (!replay->path)
			argp_error(state, "name a recording; 'clrbpf record -o FILE' makes one");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The recording; - is stdin" },
	{ "from", OPTION_FROM, "TIME", 0, "Start here" },
	{ "to", OPTION_TO, "TIME", 0, "End here" },
	{ "no-messages", OPTION_NO_MESSAGES, NULL, 0, "Leave out exception messages" },
	{},
};

const struct argp recording_input_argp = { options, parse_option };
