#include "user/store/recount.h"

#include "base/text.h"
#include "base/vec.h"

/* Of types and sites in one second. Further ones are added to the last, which has neither. */
#define THROWS_LIMIT 1024

typedef VEC(struct event *) throws_list;

struct recount {
	int64_t from, to;
	struct event_sink sink;

	/* Since the last EVENT_COUNTERS. */
	struct counters_event seen;
	throws_list seen_throws, recorded_throws;
	bool saw_inside, saw_outside;
};

struct recount *recount__new(int64_t from, int64_t to, struct event_sink sink)
{
	struct recount *recount = xcalloc(1, sizeof(*recount));

	*recount = (struct recount){ from, to, sink };
	return recount;
}

static void free_throws(throws_list *list)
{
	vec_for_each(throws, list)
		event__free(*throws);
	vec__free(list);
}

void recount__free(struct recount *recount)
{
	if (!recount)
		return;
	free_throws(&recount->seen_throws);
	free_throws(&recount->recorded_throws);
	free(recount);
}

static void add(int64_t *total, int64_t amount)
{
	if (__builtin_add_overflow(MAX(*total, 0), MAX(amount, 0), total))
		*total = INT64_MAX;
}

static void add_throws(throws_list *list, struct event throws)
{
	if (list->count >= THROWS_LIMIT)
		throws.throws.type = throws.throws.site = NULL;
	vec_for_each(item, list) {
		struct throws_event *same = &(*item)->throws;

		if (text__equal(same->type, throws.throws.type) &&
		    text__equal(same->site, throws.throws.site)) {
			add(&same->count, throws.throws.count);
			add(&same->rethrows, throws.throws.rethrows);
			return;
		}
	}
	vec__push(list, event__clone(&throws));
}

static void count_exception(struct recount *recount, const struct event *event)
{
	struct event throws = event__make(EVENT_THROWS, event->time, event->process);

	throws.throws.type = event->exception.type;
	throws.throws.site = event->exception.site;
	throws.throws.count = 1;
	throws.throws.rethrows = event->exception.rethrow > 0;
	add_throws(&recount->seen_throws, throws);
	recount->seen.exception_count++;
}

static void count(struct recount *recount, const struct event *event)
{
	struct counters_event *seen = &recount->seen;

	if (event->kind == EVENT_GC) {
		if (event->gc.generation == UNKNOWN)
			seen->gc_unclassified++;
		else
			seen->gc_count[event->gc.generation]++;
		add(&seen->gc_pause_ns, event->gc.pause_ns);
	} else if (event->kind == EVENT_JIT) {
		seen->jit_count++;
		add(&seen->jit_ns, event->jit.duration_ns);
	} else if (event->kind == EVENT_LOCK) {
		seen->lock_count++;
		add(&seen->lock_wait_ns, event->lock.wait_ns);
	} else {
		count_exception(recount, event);
	}
}

static void replace_known(int64_t *value, int64_t replacement)
{
	if (*value >= 0)
		*value = replacement;
}

static void replace_counts(struct counters_event *counters, const struct counters_event *seen)
{
	for (size_t i = 0; i < ARRAY_SIZE(seen->gc_count); i++)
		replace_known(&counters->gc_count[i], seen->gc_count[i]);
	replace_known(&counters->gc_unclassified, seen->gc_unclassified);
	replace_known(&counters->gc_pause_ns, seen->gc_pause_ns);
	replace_known(&counters->jit_count, seen->jit_count);
	replace_known(&counters->jit_ns, seen->jit_ns);
	replace_known(&counters->exception_count, seen->exception_count);
	replace_known(&counters->lock_count, seen->lock_count);
	replace_known(&counters->lock_wait_ns, seen->lock_wait_ns);
}

/* No event says when CPU time was used, so it is shared out evenly, which keeps rates as they were.
 */
static void shorten(struct counters_event *counters, int64_t interval_ns)
{
	int64_t *const amounts[] = {
		&counters->cpu_ns,	 &counters->major_faults,      &counters->run_queue_ns,
		&counters->throttled_ns, &counters->throttled_periods, &counters->host_busy_ns,
		&counters->neighbour_ns,
	};

	for (size_t i = 0; i < ARRAY_SIZE(amounts) && interval_ns < counters->interval_ns; i++)
		replace_known(amounts[i], (int64_t)((__int128)*amounts[i] * interval_ns /
						    counters->interval_ns));
	counters->interval_ns = interval_ns;
}

static void send_interval(struct recount *recount, struct event event)
{
	int64_t end = event.time + MAX(event.counters.interval_ns, 0);
	bool whole = event.time >= recount->from && end <= recount->to && !recount->saw_outside;
	const throws_list *list = whole ? &recount->recorded_throws : &recount->seen_throws;

	if (!whole) {
		event.time = MIN(MAX(event.time, recount->from), recount->to);
		end = MAX(MIN(end, recount->to), event.time);
		if (end == event.time && !recount->saw_inside)
			return;
		shorten(&event.counters, end - event.time);
		replace_counts(&event.counters, &recount->seen);
	}
	vec_for_each(throws, list) {
		if (!whole)
			(*throws)->time = event.time;
		event_sink__send(&recount->sink, *throws);
	}
	event_sink__send(&recount->sink, &event);
}

bool recount__take(struct recount *recount, const struct event *event, bool inside)
{
	switch (event->kind) {
	case EVENT_GC:
	case EVENT_JIT:
	case EVENT_LOCK:
	case EVENT_EXCEPTION:
		recount->saw_inside |= inside;
		recount->saw_outside |= !inside;
		if (inside)
			count(recount, event);
		return false;
	case EVENT_THROWS:
		add_throws(&recount->recorded_throws, *event);
		return true;
	case EVENT_COUNTERS:
		send_interval(recount, *event);
		free_throws(&recount->seen_throws);
		free_throws(&recount->recorded_throws);
		*recount = (struct recount){ recount->from, recount->to, recount->sink };
		return true;
	default:
		return false;
	}
}
