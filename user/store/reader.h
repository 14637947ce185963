/* Every event of a recording, in the order in which it was written. */
#pragma once

#include "user/model/event.h"

enum recording_ending {
	RECORDING_COMPLETE,
	RECORDING_FULL, /* it reached its size limit */
	RECORDING_CUT,	/* its writer was killed, ran out of disk, or is still at work */
};

struct recording_facts {
	int64_t start, end;
	enum recording_ending ending;
};

struct reader;

/* NULL after logging a cause and a remedy. */
struct reader *reader__open(const char *path, struct line_options lines);
void reader__free(struct reader *reader);

const struct recording_facts *reader__facts(const struct reader *reader);

/* Lends the next sound event until the next call; the first is an EVENT_HOST. False at the end. */
bool reader__next(struct reader *reader, struct event *event);
/* NULL, or the first damage that is known so far. Bad pages are known from the start. */
const char *reader__damage(const struct reader *reader);
/* The time of the event that is next, if there is one. */
bool reader__peek(const struct reader *reader, int64_t *time);
/* Leaves out the remaining events of @kind without reading them. */
void reader__skip_kind(struct reader *reader, enum event_kind kind);
