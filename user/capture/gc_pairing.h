/*
 * Puts one process's GC records together into collections. There is no record of a start: that
 * event would need a write to the target. Any record may be missing.
 */
#pragma once

#include "bpf/wire.h"
#include "user/model/event.h"

struct gc_pairing;

/* @wall_offset turns the times of records into those of events. */
struct gc_pairing *gc_pairing__new(const struct process *process, int64_t wall_offset,
				   struct event_sink sink);
void gc_pairing__free(struct gc_pairing *pairing);

/* @stack is the one that came with a trigger, or NULL. */
void gc_pairing__feed(struct gc_pairing *pairing, const struct wire_header *record,
		      const struct stack *stack);

/* Sends the collections that have ended, and reports one that has not as lost. */
void gc_pairing__finish(struct gc_pairing *pairing);
