#pragma once

#include "user/capture/state.h"

/* Takes the template of an EVENT_ENDPOINT. */
void routes__learn(struct target *target, const struct event *endpoint);
