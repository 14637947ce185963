/* Made-up streams of events, told a second at a time. */
#pragma once

#include "base/clock.h"
#include "user/model/source.h"

#define STORY_START (1700000000 * NS_PER_SEC)
#define STORY_CPUS 4

struct story {
	struct event_sink sink;
	struct process *process;
	int64_t now;
	struct event second; /* the counters of the second that is under way */
};

/* Sends the host, which traces @subjects, and one process. */
void story__begin(struct story *story, struct event_sink sink, uint32_t subjects);
void story__end(struct story *story);

struct event story__event(const struct story *story, enum event_kind kind);
/*
 * Sends @event with the stack "leaf < caller < root", or none for NULL. A name with a dot is
 * managed, and any other native.
 */
void story__send(const struct story *story, struct event event, const char *stack);
/* Sends the counters, and starts a quiet second. */
void story__tick(struct story *story);
