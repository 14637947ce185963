/* Looks at who waits for a lock and who holds it, which become EVENT_BLOCKED. They only read. */
#pragma once

#include "user/model/event.h"

struct capture;
struct target;

/* With each sweep of the target's threads, which gives the waits their stacks. */
void lock_looks__after_sweep(struct target *target, int64_t time);
/* For targets that have no sweeps. */
void lock_looks__poll(struct capture *capture);
/* What the latest look found. */
void lock_looks__count(struct target *target, struct counters_event *counters);
void lock_looks__forget(struct target *target);
