/* Which processes are traced: taking them on as they appear, and letting them go. */
#pragma once

#include "user/capture/state.h"

/*
 * Looks at every process that is running. False after logging why a pid that was given is no good.
 */
bool roster__scan(struct capture *capture);

/* Acts on what the kernel has told of a process. The ring of events must have been drained. */
void roster__update(struct capture *capture, const struct wire_lifecycle *record);

/* Once a second: sends counters, and catches up with whatever the kernel could not tell. */
void roster__review(struct capture *capture);

/* Retries for processes that are too young for their switches. */
void roster__retry_arming(struct capture *capture);

/* Stops tracing everything. Then drain the ring, and call roster__clear(). */
void roster__disarm(struct capture *capture);
void roster__clear(struct capture *capture);
