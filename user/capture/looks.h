/* Gives each target the looks that are asked of it. One of each kind runs at a time. */
#pragma once

#include "user/capture/state.h"

/* Takes in what has come, and starts the looks that are due. */
void looks__poll(struct capture *capture);
bool looks__is_running(const struct target *target, enum look_id id);
/* Waits for such a look to end, but not past the monotonic time @deadline. */
void looks__wait(struct target *target, enum look_id id, int64_t deadline);
/* Takes in what has come, and starts nothing. True while an answer is still to come. */
bool looks__poll_last(struct capture *capture);
/* Ends the looks at @target that are under way. */
void looks__forget(struct target *target);
