/* Takes out of an event's texts what the options of a live run would have kept out of them. */
#pragma once

#include "user/store/replay.h"

/* Each changes its event to point into the result, which the caller frees. */
char *redact__exit(struct exit_event *exit, const struct replay_options *options);
/* For --no-messages. */
char *redact__runtime(struct runtime_event *runtime);
