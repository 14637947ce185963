/*
 * How a NativeAOT process died. Its throws are not seen, but its runtime aborts with the frame that
 * threw still on the stack, and leaves a report.
 */
#pragma once

#include "user/capture/state.h"

/* Takes every record of STREAM_EXCEPTIONS. */
void aot_crash__note(struct target *target, const struct wire_header *record);
/* Fills in an EVENT_EXIT, whose text is good until the target is forgotten. */
void aot_crash__explain(const struct target *target, struct event *exit);
void aot_crash__forget(struct target *target);
