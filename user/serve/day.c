#include "user/serve/day.h"

#include <uthash.h>

#include "base/clock.h"
#include "user/model/counters.h"
#include "user/model/source.h"

#define MINUTE_NS (60 * NS_PER_SEC)
#define DAY_NS (24 * 60 * MINUTE_NS)

/* The EVENT_COUNTERS of one process, so far. */
struct minute {
	struct event event;
	UT_hash_handle hh;
};

struct day {
	struct window *window;
	struct minute *under_way;
};

struct day *day__new(size_t byte_limit)
{
	struct day *day = xcalloc(1, sizeof(*day));

	day->window = window__new(DAY_NS, byte_limit);
	return day;
}

static void close_minute(struct day *day, struct minute *minute)
{
	window__add(day->window, &minute->event);
	HASH_DEL(day->under_way, minute);
	process__unref(minute->event.process);
	free(minute);
}

const struct window *day__window(struct day *day)
{
	while (day->under_way)
		close_minute(day, day->under_way);
	return day->window;
}

void day__free(struct day *day)
{
	day__window(day);
	window__free(day->window);
	free(day);
}

static struct minute *minute_of(const struct day *day, const struct process *process)
{
	struct minute *minute;

	HASH_FIND_PTR(day->under_way, &process, minute);
	return minute;
}

static void add_counters(struct day *day, const struct event *event)
{
	struct minute *minute = minute_of(day, event->process);

	if (!minute) {
		minute = xcalloc(1, sizeof(*minute));
		minute->event = event__make(EVENT_COUNTERS, event->time, event->process);
		process__ref(event->process);
		HASH_ADD_PTR(day->under_way, event.process, minute);
	}
	counters__add(&minute->event.counters, &event->counters);
	minute->event.counters.neighbour_ns = UNKNOWN; /* a minute has no one neighbour */
	if (event__end(event) / MINUTE_NS != minute->event.time / MINUTE_NS)
		close_minute(day, minute);
}

/* Lists only usage as recorded, so that a view such as gc says that the file lacks it. */
static void add_host(struct day *day, struct event host)
{
	host.host.subjects &= SUBJECT_USAGE;
	host.host.stacks = 0;
	window__add(day->window, &host);
}

void day__add(struct day *day, const struct event *event)
{
	struct minute *minute;

	switch (event->kind) {
	case EVENT_HOST:
		add_host(day, *event);
		break;
	case EVENT_COUNTERS:
		add_counters(day, event);
		break;
	case EVENT_EXIT:
		minute = minute_of(day, event->process);
		if (minute)
			close_minute(day, minute);
		window__add(day->window, event);
		break;
	case EVENT_PROCESS:
		window__add(day->window, event);
		break;
	default:
		break;
	}
}

size_t day__bytes(const struct day *day)
{
	return window__bytes(day->window);
}
