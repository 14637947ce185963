/* The per-second events: exact totals from the kernel, resource use, and what was not sent. */
#pragma once

#include "user/capture/state.h"

/* Starts the first interval. */
void counters__begin(struct target *target);
void counters__end(struct target *target);
/* Readies what all targets share. Call it before counters__send(). */
void counters__prepare(struct capture *capture);
/* Ends an interval. */
void counters__send(struct target *target);
