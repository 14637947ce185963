/*
 * Async code as it was written. A method that completes a task runs the task's continuations on
 * its own stack, so there a callee lies below its caller, and both amid the frames that drive them.
 */
#pragma once

#include "user/model/stack.h"

/* The root of a stack that went on after an await. */
#define RESUMED_FRAME "[resumed]"
/* For time that was spent in the plumbing itself. */
#define PLUMBING_FRAME "[async plumbing]"

/* How many frames, from the leaf, are one piece of work. The rest only happened to resume it. */
size_t stack__own_depth(const struct stack *stack);

/*
 * Those frames, without the plumbing, and with one frame for an async method and the call that
 * starts it. Returns a reference, or NULL for NULL.
 */
const struct stack *stack__as_written(const struct stack *stack);
