/* The options of a command that reads recordings and nothing else. */
#pragma once

#include "user/cmd/session.h"
#include "user/store/replay.h"

struct recording_input {
	struct session_options session; /* only for its selector */
	struct replay_options replay;
};

/* FILE or -i, the selectors, --from, --to and --no-messages. */
extern const struct argp recording_input_argp;
