/*
 * Optimised code enters Monitor.Wait, Thread.Join and Thread.Sleep with no managed frame between,
 * so in a stripped runtime they look just like the wait for a lock. The tables through which
 * managed code calls the runtime tell them apart.
 */
#pragma once

#include "base/elf_file.h"

#define BLOCKING_CALL_COUNT 6

/* All zeroes has none. */
struct blocking_calls {
	uint64_t functions[BLOCKING_CALL_COUNT];
};

/* Finds none in a file that is no runtime. */
void blocking_calls__find(struct blocking_calls *calls, struct elf_file *file);
/* The name that the runtime's symbols would give the function that starts there, or NULL. */
const char *blocking_calls__name(const struct blocking_calls *calls, uint64_t function);
