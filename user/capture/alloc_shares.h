/*
 * Ticks fall into step with a loop, so a tick's type need not be that of the bytes before it. These
 * are shared out by a census of the memory that they took, or of that before an earlier tick of the
 * same type. A sample then stands for what its own type has been given since its last one.
 */
#pragma once

#include "user/capture/state.h"

struct alloc_shares;

/* NULL if the runtime's types cannot be read, or not yet. */
struct alloc_shares *alloc_shares__new(struct target *target);
void alloc_shares__free(struct alloc_shares *shares);

void alloc_shares__take_census(struct alloc_shares *shares, const struct wire_alloc_span *span);
/* Changes the bytes of a sample of the small heap. @type_id is its MethodTable. */
void alloc_shares__correct(struct alloc_shares *shares, uint64_t type_id, struct event *sample);

/* Each second: sends the larger amounts of types that had no sample to carry them. */
void alloc_shares__send_overdue(struct alloc_shares *shares);
void alloc_shares__send_all(struct alloc_shares *shares);
/* Types can be unloaded, and there can be any number, so it is replaced now and then. */
bool alloc_shares__is_worn(const struct alloc_shares *shares);
