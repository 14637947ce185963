/* Which SemaphoreSlim a waiter is queued on, which the waiter does not know. */
#pragma once

#include "clr/library/async/calls.h"

/*
 * "Orders.Gate": the static that holds it, or else the field of an object that one of the
 * innermost @calls has. NULL if neither does.
 */
const char *semaphores__name(struct async_reader *reader, struct clr_object waiter,
			     const struct async_calls *calls);
