/* What an exit says of exceptions, narrowed as the options of a live run would have. */
#pragma once

#include "user/store/replay.h"

/* Changes @exit to point into the result, which the caller frees. */
char *exit_details__narrow(struct exit_event *exit, const struct replay_options *options);
