#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_SEC 1000000000LL

static inline int64_t clock__read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/* The clock of bpf_ktime_get_ns() and of jitdumps. */
static inline int64_t clock__monotonic(void)
{
	return clock__read(CLOCK_MONOTONIC);
}

/* The clock of events: nanoseconds since 1970, UTC. */
static inline int64_t clock__wall(void)
{
	return clock__read(CLOCK_REALTIME);
}
