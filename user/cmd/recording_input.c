#include "user/cmd/recording_input.h"

#include "user/cmd/advice.h"
#include "user/cmd/line_options.h"

enum {
	OPTION_NO_MESSAGES = 0x100
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct session_options *input = state->input;
	struct replay_options *replay = &input->replay;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = input;
		state->child_inputs[1] = replay;
		state->child_inputs[2] = &replay->lines;
		replay->lines.scope = LINES_IN_APP;
		replay->selector = &input->selector;
		return 0;
	case ARGP_KEY_ARG:
		if (replay->path)
			option__refuse(state, "FILE", arg,
				       advice__for_verb(arg)
					       ?: "only one recording is expected here; put -o "
						  "before an output");
		replay->path = arg;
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
	{ "no-messages", OPTION_NO_MESSAGES, NULL, 0, "Leave out exception messages" },
	{},
};

static const struct argp_child children[] = {
	{ &selector_argp }, { &replay_argp }, { &line_options_argp }, {}
};

const struct argp recording_input_argp = { options, parse_option, .children = children };
