/* Pause anatomy rides on the GC's records, which say when a pause is over and whose it was. */
#pragma once

#include "user/capture/state.h"

void pauses__end(struct target *target, const struct wire_gc_pause *record);
/* Sends the pauses that belong to @gc, an EVENT_GC. */
void pauses__send(const struct target *target, const struct event *gc);
