/* Works out where the time of a pause went, from the steps that its threads took. */
#pragma once

#include "bpf/wire.h"
#include "user/model/event.h"

/*
 * Fills in all of @pause but its GC's number. Sorts @steps, which may reach beyond the pause. The
 * neighbour's name is lent from them.
 */
void anatomy__analyze(struct pause_event *pause, const struct wire_gc_pause *record,
		      int64_t own_pid, struct wire_step *steps, size_t count);
