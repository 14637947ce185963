/* Waits for a trigger in bounded memory, and keeps the moments around it. */
#pragma once

#include "user/analyze/triage.h"
#include "user/analyze/trigger.h"

#define VIGIL_BYTE_LIMIT (64 << 20)

struct vigil_options {
	struct trigger trigger;
	int64_t before_ns, after_ns;
};

struct vigil;

/* Borrows both. */
struct vigil *vigil__new(const struct vigil_options *options, const struct thresholds *thresholds);
void vigil__free(struct vigil *vigil);

void vigil__add(struct vigil *vigil, const struct event *event);
/* False once the trigger has fired and the time after it has passed. */
bool vigil__tick(struct vigil *vigil, int64_t now);

/* Ends the wait, and sends what was kept. */
void vigil__replay(struct vigil *vigil, const struct event_sink *sink);
/* Adds what fired, or that nothing did, to the verdict on that replay. */
void vigil__annotate(const struct vigil *vigil, struct verdict *verdict);
