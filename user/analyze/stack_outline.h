/* A stack as short as it can be for someone who knows the app, and not the runtime. */
#pragma once

#include "user/model/stack.h"

/*
 * The app's frames and those that they call, with "..." where others lay between them. Marks such
 * as [GC] and [truncated] stay. Without app code, it is the innermost few. Returns a reference, or
 * NULL for NULL.
 */
const struct stack *stack__outline(const struct stack *stack);
