/* Threads that wait for work, as opposed to work that waits. */
#pragma once

#include "user/model/stack.h"

/*
 * Whether a thread that is blocked in @stack is a pool worker, or a thread of the runtime or of
 * ASP.NET Core, with nothing to do. Either argument may be NULL.
 */
bool stack__is_idle(const struct stack *stack, const char *thread_name);
