#include "user/store/recount.h"

#include "user/model/counters.h"
#include "user/model/source.h"
#include "user/model/tally.h"

/* Of types and sites in one second. Further ones are added up without a name. */
#define THROWS_LIMIT 1024
#define COUNTED_FROM_EVENTS (SUBJECT_GC | SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS)

struct throws_entry {
	struct tally_entry entry;
	int64_t rethrows;
	bool is_estimated; /* in part */
};

struct recount {
	int64_t from, to;
	uint32_t subjects;
	struct event_sink sink;

	/* Since the last EVENT_COUNTERS. */
	struct counters_event seen;
	struct tally seen_throws, recorded_throws;
	bool saw_inside, saw_outside;
};

struct recount *recount__new(int64_t from, int64_t to, uint32_t subjects, struct event_sink sink)
{
	const struct tally_layout layout = { THROWS_LIMIT, TALLY_FOLD_NEW_KEYS,
					     .entry_size = sizeof(struct throws_entry) };
	struct recount *recount = xcalloc(1, sizeof(*recount));

	*recount = (struct recount){ from, to, subjects, sink };
	recount->seen_throws.layout = recount->recorded_throws.layout = layout;
	return recount;
}

void recount__free(struct recount *recount)
{
	if (!recount)
		return;
	tally__free(&recount->seen_throws);
	tally__free(&recount->recorded_throws);
	free(recount);
}

static void add_throws(struct tally *tally, struct throws_event throws, const struct stack *line)
{
	struct tally_key key = { .stack = line, .name = throws.type, .detail = throws.site };
	struct throws_entry *entry = tally__add(tally, key, throws.count);

	total__add(&entry->rethrows, throws.rethrows);
	entry->is_estimated |= throws.estimated == true;
}

static void send_throws(const struct recount *recount, const struct tally *tally,
			const struct event *counters)
{
	struct event event = event__make(EVENT_THROWS, counters->time, counters->process);

	tally_for_each(struct throws_entry, at, tally) {
		event.throws =
			(struct throws_event){ at->entry.key.name, at->entry.key.detail,
					       at->entry.weight, at->rethrows, at->is_estimated };
		event.stack = at->entry.key.stack;
		event_sink__send(&recount->sink, &event);
	}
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
		seen->exception_count++;
		add_throws(&recount->seen_throws,
			   (struct throws_event){ event->exception.type, event->exception.site, 1,
						  event->exception.rethrow > 0 },
			   NULL);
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

	if (!whole) {
		event.time = MIN(MAX(event.time, recount->from), recount->to);
		end = MAX(MIN(end, recount->to), event.time);
		if (end == event.time && !recount->saw_inside)
			return;
		shorten(recount, &event.counters, end - event.time);
	}
	send_throws(recount, whole ? &recount->recorded_throws : &recount->seen_throws, &event);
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
		add_throws(&recount->recorded_throws, event->throws, event->stack);
		return true;
	case EVENT_COUNTERS:
		send_interval(recount, *event);
		tally__free(&recount->seen_throws);
		tally__free(&recount->recorded_throws);
		recount->seen = (struct counters_event){ 0 };
		recount->saw_inside = recount->saw_outside = false;
		return true;
	default:
		return false;
	}
}
