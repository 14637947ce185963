/* Gives each target that is asked for SUBJECT_HEAP its looks, one at a time. */
#pragma once

#include "user/capture/state.h"

/* Takes in a look that has ended, and starts the next that is due. */
void heap_looks__poll(struct capture *capture);
/* Ends the look at @target, if one is under way. */
void heap_looks__forget(struct target *target);
