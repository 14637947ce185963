/* What recordings add to a session: -i in place of live capture, and --record beside it. */
#pragma once

#include "user/capture/capture.h"
#include "user/cmd/command.h"
#include "user/store/recorder.h"
#include "user/store/replay.h"

struct session_options;

/* -i, --from and --to. Its input is a struct replay_options. */
extern const struct argp replay_argp;
/* --record. Its input is a struct recorder_options. */
extern const struct argp keep_argp;

/* Live capture or replay, as @options say, and recorded if they say so. NULL after logging. */
struct source *recording__open_source(struct session_options *options, struct event_sink sink);
