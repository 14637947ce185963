/*
 * The cheap signs that call for a look at a heap's requests or pending calls. Each is a state and
 * not a change, so it also shows in an outage that began before clrbpf did.
 */
#pragma once

#include "user/analyze/observe/observation.h"

/* Requests are in flight, and the pool does little for them, or they grow in number. */
bool hang_signs__in_requests(const struct observation *seen);
/* It has run async code and now does next to nothing, or its connections are all in use, or grow.
 */
bool hang_signs__in_calls(const struct observation *seen);
