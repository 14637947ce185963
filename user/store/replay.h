/* Replay: the source that reads a recording. It needs no privilege, and writes nothing. */
#pragma once

#include "user/model/selector.h"
#include "user/model/source.h"
#include "user/store/moment.h"

/* With only @path set, all that the recording holds is sent. */
struct replay_options {
	const char *path; /* "-" is stdin */
	const struct selector *selector;
	struct moment from, to;
	int64_t duration_ns; /* counted from @from; 0 for no limit */

	/*
	 * Only this is sent. What the recording lacks of it is logged and sent as EVENT_LOST, and
	 * opening fails if it lacks it all.
	 */
	struct interest interest;
	uint32_t later_subjects; /* sent too, with their stacks, if the recording has them */
	bool no_messages;
	const char *exception_type; /* a glob: throws of other types are neither sent nor counted */
	struct line_options lines;
};

/*
 * NULL after logging a cause and a remedy. Each poll returns at once, having moved the present on
 * by up to SOURCE_POLL_MS, or further where nothing happened. @options must outlive the source.
 * Damage is skipped, sent as EVENT_LOST and logged, and makes the exit status a failure.
 */
struct source *replay__open(const struct replay_options *options, struct event_sink sink);

enum replay_result {
	REPLAY_FAILED, /* nothing was sent */
	REPLAY_DAMAGED,
	REPLAY_SOUND,
};

/* Sends all that is sound, and logs what is not. */
enum replay_result replay__salvage(const struct replay_options *options, struct event_sink sink);
/* The same, for a caller that has no use for a part. */
bool replay__all(const struct replay_options *options, struct event_sink sink);
