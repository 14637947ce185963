/* The options of a command that reads recordings and nothing else. */
#pragma once

#include "user/cmd/session.h"

/* FILE or -i, the selectors, --from, --to, --no-messages and lines, into a struct session_options.
 */
extern const struct argp recording_input_argp;
