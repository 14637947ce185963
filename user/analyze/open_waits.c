#include "user/analyze/open_waits.h"

#include "base/clock.h"
#include "user/analyze/observe/wait.h"

#define THREAD_LIMIT 32768

static bool is_at_monitor(const struct event *event)
{
	return event->kind == EVENT_SAMPLE && event->sample.on_cpu == false &&
	       event->sample.weight_ns > 0 && wait__of(event->stack).is_reported;
}

static void extend(struct open_wait *wait, const struct event *sample)
{
	if (sample->time - NS_PER_MS > wait->until) /* it has run in between */
		wait->wait_ns = 0;
	total__add(&wait->wait_ns, sample->sample.weight_ns);
	wait->until = sample->time;
	total__add(&wait->until, sample->sample.weight_ns);
	stack__ref(sample->stack);
	stack__unref(wait->stack);
	wait->stack = sample->stack;
}

void open_waits__handle(struct open_wait **waits, const struct event *event)
{
	bool is_report = event->kind == EVENT_LOCK;
	struct open_wait *wait;

	if (!is_report && !is_at_monitor(event))
		return;
	HASH_FIND(hh, *waits, &event->tid, sizeof(event->tid), wait);
	if (!wait && HASH_COUNT(*waits) == THREAD_LIMIT)
		return;
	if (!wait) {
		wait = xcalloc(1, sizeof(*wait));
		wait->tid = event->tid;
		HASH_ADD(hh, *waits, tid, sizeof(wait->tid), wait);
	}
	if (is_report || wait->was_reported)
		wait->wait_ns = 0;
	else
		extend(wait, event);
	wait->was_reported = is_report;
}

void open_waits__free(struct open_wait **waits)
{
	struct open_wait *wait = *waits, *next;

	HASH_CLEAR(hh, *waits);
	for (; wait; wait = next) {
		next = wait->hh.next;
		stack__unref(wait->stack);
		free(wait);
	}
}
