#include "user/store/recount.h"

#include "base/text.h"
#include "base/vec.h"
#include "user/model/counters.h"
#include "user/model/source.h"

/* Of types and sites in one second. Further ones are added to the last, which has neither. */
#define THROWS_LIMIT 1024
#define COUNTED_FROM_EVENTS (SUBJECT_GC | SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS)

typedef VEC(struct event *) throws_list;

struct recount {
	int64_t from, to;
	uint32_t subjects;
	struct event_sink sink;

	/* Since the last EVENT_COUNTERS. */
	struct counters_event seen;
	throws_list seen_throws, recorded_throws;
	bool saw_inside, saw_outside;
};

struct recount *recount__new(int64_t from, int64_t to, uint32_t subjects, struct event_sink sink)
{
	struct recount *recount = xcalloc(1, sizeof(*recount));

	*recount = (struct recount){ from, to, subjects, sink };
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

static void add_throws(throws_list *list, struct event throws)
{
	if (list->count >= THROWS_LIMIT)
		throws.throws.type = throws.throws.site = NULL;
	vec_for_each(item, list) {
		struct throws_event *same = &(*item)->throws;

		if (text__equal(same->type, throws.throws.type) &&
		    text__equal(same->site, throws.throws.site)) {
			total__add(&same->count, throws.throws.count);
			total__add(&same->rethrows, throws.throws.rethrows);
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
		total__add(&seen->gc_pause_ns, event->gc.pause_ns);
	} else if (event->kind == EVENT_JIT) {
		seen->jit_count++;
		total__add(&seen->jit_ns, event->jit.duration_ns);
	} else if (event->kind == EVENT_LOCK) {
		seen->lock_count++;
		total__add(&seen->lock_wait_ns, event->lock.wait_ns);
	} else {
		count_exception(recount, event);
	}
}

/* A sum that no event accounts for, such as CPU time, is shared out evenly, which keeps its rate.
 */
static void shorten(const struct recount *recount, struct counters_event *counters,
		    int64_t interval_ns)
{
	int64_t whole_ns = counters->interval_ns;

	counters_for_each(field) {
		int64_t *value = counters__value(counters, field);

		if (field->aggregation != AGGREGATE_SUM || *value == UNKNOWN)
			continue;
		if (field->subjects & recount->subjects & COUNTED_FROM_EVENTS)
			*value = *counters__value(&recount->seen, field);
		else if (interval_ns < whole_ns)
			*value = (int64_t)((__int128)*value * interval_ns / whole_ns);
	}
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
		shorten(recount, &event.counters, end - event.time);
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
		*recount = (struct recount){ recount->from, recount->to, recount->subjects,
					     recount->sink };
		return true;
	default:
		return false;
	}
}
