#include "user/analyze/observe/startup.h"

#include "base/clock.h"

#define YOUNG_NS (20 * NS_PER_SEC)
/* Within an interval. A service compiles hundreds for its first request, and then next to none. */
#define MANY_FIRST_CALLS 40

void startup__add(struct startup *startup, const struct event *event)
{
	int64_t started = event->process->started;

	if (event->kind == EVENT_JIT)
		startup->first_calls += event->jit.dynamic <= 0 && event->jit.background <= 0;
	if (event->kind != EVENT_COUNTERS)
		return;
	if (startup->first_calls >= MANY_FIRST_CALLS && started > 0 && event->time >= 0 &&
	    event->time - started < YOUNG_NS)
		startup->until = event__end(event);
	startup->first_calls = 0;
}
