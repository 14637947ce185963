/* Who waits for which lock, as `stack` and `locks` print it. */
#pragma once

#include "user/analyze/blocked.h"

/* A paragraph for each deadlock, and then for each lock that other threads wait for. */
void blocked_threads__print(const struct blocked_threads *blocked);
