#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "user/model/schema.h"

/* The nanoseconds that all threads of @pid have ever run, or UNKNOWN if it has gone. */
static inline int64_t cpu_time__of(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		return UNKNOWN;
	return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}
