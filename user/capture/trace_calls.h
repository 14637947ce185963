/* What the tracer of calls needs to hear from the other tracers. All ignore an unwatched target. */
#pragma once

#include "user/capture/state.h"
#include "user/stack/managed_names.h"

void calls__loaded(struct target *target, const struct method_load *load);
void calls__unloaded(struct target *target, uint64_t start);
void calls__thrown(struct target *target, const struct wire_header *record);
