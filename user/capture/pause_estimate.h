/* The parts of a pause, from the totals that the kernel keeps for the thread that made it. */
#pragma once

#include "bpf/wire.h"
#include "user/model/event.h"

/* The thread's CPU time is out of date by up to @jiffy_ns, so a shorter sleep counts as work. */
void pause__estimate(struct pause_event *pause, const struct wire_gc_pause *record,
		     int64_t jiffy_ns);
