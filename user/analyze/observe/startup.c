#include "user/analyze/observe/startup.h"

#include "base/clock.h"

/* In a second. A service compiles hundreds for its first request, and then next to none. */
#define MANY_FIRST_CALLS 40

void startup__end_interval(struct startup *startup, const struct event *event)
{
	int64_t started = event->process->started;
	int64_t seconds = MAX(event->counters.interval_ns / NS_PER_SEC, 1);

	if (startup->first_calls / seconds >= MANY_FIRST_CALLS && started > 0 && event->time >= 0 &&
	    event->time - started < startup->longest_ns)
		startup->until = event__end(event);
	startup->first_calls = 0;
}
