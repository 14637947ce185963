/* Bringing a target's probes and switches into line with what is asked of it. */
#pragma once

#include "user/capture/state.h"

/* Does only what is missing or no longer wanted, so it also serves to retry and to disarm. */
void target__arm(struct target *target);

/* Turns on again, and reports, whatever the target or a tracing session has turned off. */
void target__check_switches(struct target *target);

/* Gives up its switches and descriptors, after it has been disarmed. */
void target__release_switches(struct target *target);
