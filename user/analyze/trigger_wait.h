/* Waits for a trigger in bounded memory, and keeps the moments around it. */
#pragma once

#include "user/analyze/triage.h"
#include "user/analyze/trigger.h"

#define TRIGGER_WAIT_BYTE_LIMIT (64 << 20)

struct trigger_wait_options {
	struct trigger trigger;
	int64_t before_ns, after_ns;
};

struct trigger_wait;

/* Borrows both. */
struct trigger_wait *trigger_wait__new(const struct trigger_wait_options *options,
				       const struct thresholds *thresholds);
void trigger_wait__free(struct trigger_wait *waiting);

void trigger_wait__add(struct trigger_wait *waiting, const struct event *event);
/* False once the trigger has fired and the time after it has passed. */
bool trigger_wait__tick(struct trigger_wait *waiting, int64_t now);

/* Ends the wait, and sends what was kept. */
void trigger_wait__replay(struct trigger_wait *waiting, const struct event_sink *sink);
/* Adds what fired, or that nothing did, to the verdict on that replay. */
void trigger_wait__annotate(const struct trigger_wait *waiting, struct verdict *verdict);
