/* Events of managed EventSources, through an EventPipe session: only with `events --eventpipe`. */
#pragma once

#include "user/capture/state.h"

/* Opens its session, now or once its runtime has started. */
void event_sources__begin(struct target *target);
/* Opens the sessions that are due, and sends what has come. */
void event_sources__poll(struct capture *capture);
/* Asks every session to end, so that they do so side by side. */
void event_sources__finish(struct capture *capture);
/* Ends @target's session, and sends its last events. */
void event_sources__end(struct target *target);
