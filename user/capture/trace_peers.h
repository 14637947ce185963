#pragma once

#include "user/capture/state.h"

/* Takes an EVENT_AWAIT. A peer that one has named calls for no further look. */
void peers__note_await(struct target *target, const struct event *await);
