/* What the reader of a look cannot find out for itself: the names of code, and threads' stacks. */
#pragma once

#include "user/capture/state.h"

struct look_helper target__look_helper(struct target *target);
