/* Where this kernel lets sockets be watched: at tracepoints, or around the functions that hold
 * them. */
#pragma once

#include "user/capture/state.h"

/* Why it does not, or NULL. */
const char *socket_hooks__problem(const struct capture *capture);
bool socket_hooks__are_tracepoints(void);
