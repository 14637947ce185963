/* Waits for a Monitor that the runtime has not reported, which it does only as one ends. */
#pragma once

#include <uthash.h>

#include "user/model/event.h"

/* One thread's latest unbroken wait. A pointer to the first is the table, and starts as NULL. */
struct open_wait {
	int64_t tid;
	const struct stack *stack;
	int64_t wait_ns, until;
	bool was_reported; /* so the thread's next sample is the rest of that wait */
	UT_hash_handle hh;
};

/* Takes all the events of one process. */
void open_waits__handle(struct open_wait **waits, const struct event *event);
void open_waits__free(struct open_wait **waits);
