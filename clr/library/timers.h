/* System.Threading.Timer, which Task.Delay and timeouts use too. */
#pragma once

#include "clr/heap/object.h"

/* Timer.ActiveCount */
int64_t timers__active(struct clr_query *query);
