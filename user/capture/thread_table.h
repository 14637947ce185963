/* The threads of one target: where each was last seen, and how much of its waiting was sent. */
#pragma once

#include "user/capture/state.h"

/* Takes in a record from a sweep or from the scheduler, and sends the waiting that it tells of. */
void thread_table__update(struct target *target, const struct wire_thread *record);

/* Forgets the threads that have gone. With @send, the others are EVENT_THREADs, all at @time. */
void thread_table__end_sweep(struct target *target, int64_t time, bool send);

/* Where the latest sweep found a thread, or NULL. */
const struct stack *thread_table__stack(const struct target *target, int64_t tid);

/* Starts afresh, in the kernel too. */
void thread_table__clear(struct target *target);
