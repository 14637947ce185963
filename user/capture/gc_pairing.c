/*
 * The records of a blocking collection come in this order:
 *
 *   trigger, global history, a heap history for each heap, end, stats, pause
 *
 * A background collection has a pause in which nothing ends, a second pause, and then its
 * histories, end and stats, outside any pause; under server GC the histories come last. Younger
 * collections can come between any of those, and one can share its first pause, taking the number
 * after its own.
 */
#include "user/capture/gc_pairing.h"

#include <stdlib.h>

#include "user/capture/gc_collection.h"

#define MECHANISM_CONCURRENT 0x1
#define MECHANISM_COMPACTION 0x2
#define GCS_PER_PAUSE_LIMIT 4

struct gc_pairing {
	const struct process *process;
	int64_t wall_offset;
	struct event_sink sink;

	struct {
		int64_t tid, reason;
		const struct stack *stack;
	} trigger;

	struct collection current;
	struct collection ended[GCS_PER_PAUSE_LIMIT]; /* waiting for the end of their pause */
	size_t ended_count;
	struct collection background;
	bool background_running;
	uint16_t dropped;
	int64_t highest_index; /* of those sent; 0 before the first */
	bool has_seen_first_pause;
	struct heap_left left;
};

static void reset(const struct gc_pairing *pairing, struct collection *collection)
{
	stack__unref(collection->event.stack);
	*collection = (struct collection){ .event = event__make(EVENT_GC, 0, pairing->process) };
}

static void forget_trigger(struct gc_pairing *pairing)
{
	stack__unref(pairing->trigger.stack);
	pairing->trigger.stack = NULL;
	pairing->trigger.tid = pairing->trigger.reason = UNKNOWN;
}

struct gc_pairing *gc_pairing__new(const struct process *process, int64_t wall_offset,
				   struct event_sink sink)
{
	struct gc_pairing *pairing = xcalloc(1, sizeof(*pairing));

	pairing->process = process;
	pairing->wall_offset = wall_offset;
	pairing->sink = sink;
	forget_trigger(pairing);
	reset(pairing, &pairing->current);
	reset(pairing, &pairing->background);
	return pairing;
}

void gc_pairing__free(struct gc_pairing *pairing)
{
	if (!pairing)
		return;
	forget_trigger(pairing);
	reset(pairing, &pairing->background);
	free(pairing);
}

static void send_collection(struct gc_pairing *pairing, struct collection *collection)
{
	struct event *event = &collection->event;

	event->time = event->time ?: collection->ended;
	collection__complete(collection, &pairing->left, pairing->background_running);
	pairing->highest_index = MAX(pairing->highest_index, event->gc.index);
	event->time += pairing->wall_offset;
	event_sink__send(&pairing->sink, event);
	reset(pairing, collection);
}

static void send_background(struct gc_pairing *pairing)
{
	pairing->background.event.gc.kind = GC_BACKGROUND;
	pairing->background.event.gc.generation = OLDEST_GENERATION;
	pairing->background_running = false;
	send_collection(pairing, &pairing->background);
}

static void send_background_if_complete(struct gc_pairing *pairing)
{
	if (collection__has_every_heap(&pairing->background) &&
	    pairing->background.event.gc.heap_after_bytes != UNKNOWN)
		send_background(pairing);
}

static void send_ended(struct gc_pairing *pairing, size_t count)
{
	for (size_t i = 0; i < count; i++)
		send_collection(pairing, &pairing->ended[i]);
	pairing->ended_count -= count;
	memmove(pairing->ended, pairing->ended + count,
		pairing->ended_count * sizeof(struct collection));
}

/* A background collection that is over, though its last records never came. */
static void abandon_background(struct gc_pairing *pairing)
{
	if (pairing->background.ended)
		send_background(pairing);
	pairing->background_running = false;
	reset(pairing, &pairing->background);
}

/* A background collection's last records come together: if some are missing, they were lost. */
static void drop_remains_of_background(struct gc_pairing *pairing)
{
	if (pairing->background.has_history || pairing->background.ended)
		abandon_background(pairing);
}

static void on_trigger(struct gc_pairing *pairing, const struct wire_gc_trigger *record,
		       const struct stack *stack)
{
	bool is_guess = record->reason == GC_REASON_NOT_SEEN;

	forget_trigger(pairing);
	/* A guessed stack is the suspending thread's, which under server GC is a GC thread. */
	if (is_guess && !stack__app_frame(stack))
		return;
	pairing->trigger.tid = record->header.tid;
	pairing->trigger.reason = is_guess ? UNKNOWN : (int64_t)record->reason;
	pairing->trigger.stack = stack__ref(stack);
}

static void on_global_history(struct gc_pairing *pairing,
			      const struct wire_gc_global_history *record)
{
	bool is_background = record->mechanisms & MECHANISM_CONCURRENT;
	struct collection *collection = is_background ? &pairing->background : &pairing->current;
	struct gc_event *gc = &collection->event.gc;

	if (is_background && collection->has_history)
		abandon_background(pairing);
	else if (!is_background)
		reset(pairing, collection);
	collection->has_history = true;
	collection->reporter = record->header.tid;
	gc->generation = record->generation;
	gc->reason = record->reason;
	gc->heaps = record->heaps;
	gc->compacting = !!(record->mechanisms & MECHANISM_COMPACTION);
	gc->memory_load_percent =
		(int64_t)record->memory_load ?: UNKNOWN; /* 0 if the GC did not look */
}

static void on_heap_history(struct gc_pairing *pairing, const struct wire_gc_heap_history *record)
{
	struct collection *collection = pairing->background.reporter == record->header.tid
						? &pairing->background
						: &pairing->current;

	if (!collection->has_history || collection->reporter != record->header.tid)
		return;
	collection__add_heap(collection, record);
	send_background_if_complete(pairing);
}

static void on_end(struct gc_pairing *pairing, const struct wire_gc_end *record)
{
	struct collection *current = &pairing->current, *collection = current;
	bool is_full = record->generation == OLDEST_GENERATION;

	if (current->event.gc.generation != record->generation)
		reset(pairing, current);
	if (is_full && !current->has_history &&
	    (pairing->background_running || pairing->background.has_history))
		collection = &pairing->background;
	else if (is_full) /* a blocking one waits for any background one to end */
		abandon_background(pairing);

	collection->ended = (int64_t)record->header.time;
	collection->reporter = record->header.tid;
	collection->event.gc.index = record->index;
	collection->event.gc.generation = record->generation;
	if (collection != current) {
		pairing->background_running = false;
		return;
	}

	current->event.gc.kind = pairing->background_running ? GC_FOREGROUND : GC_BLOCKING;
	if (pairing->ended_count == GCS_PER_PAUSE_LIMIT)
		send_ended(pairing, 1);
	pairing->ended[pairing->ended_count++] = *current;
	reset(pairing, current);
}

static void on_stats(struct gc_pairing *pairing, const struct wire_gc_stats *record)
{
	struct collection *collection = &pairing->background;

	if (!collection->ended || collection->reporter != record->header.tid)
		collection =
			pairing->ended_count ? &pairing->ended[pairing->ended_count - 1] : NULL;
	if (!collection || collection->event.gc.heap_after_bytes != UNKNOWN)
		return;

	collection__take_stats(collection, record);
	if (collection != &pairing->background)
		return;
	if (collection->event.time && collection->event.gc.duration_ns != UNKNOWN)
		collection->event.gc.duration_ns = collection->ended - collection->event.time;
	send_background_if_complete(pairing);
}

/* Gives @collection the part of a pause from @from to @to, and the trigger that led to it. */
static void take_pause(struct gc_pairing *pairing, struct collection *collection,
		       const struct wire_suspension *suspension, int64_t from, int64_t to)
{
	struct event *event = &collection->event;

	event->time = from;
	event->gc.pause_ns = event->gc.duration_ns = to - from;
	event->gc.suspend_ns =
		MAX((int64_t)suspension->stopped - MAX(from, (int64_t)suspension->began), 0);
	if (event->gc.reason == UNKNOWN)
		event->gc.reason = pairing->trigger.reason;
	event->tid = pairing->trigger.tid;
	event->stack = stack__ref(pairing->trigger.stack);
}

/* @index is that of the first collection to begin in the pause. */
static bool begins_background(const struct gc_pairing *pairing, const struct wire_gc_pause *record,
			      int64_t index)
{
	if (record->blind)
		return false;
	return !pairing->ended_count || (pairing->highest_index && !pairing->background_running &&
					 pairing->ended[0].event.gc.index == index + 1);
}

/* The start of a no-GC region looks like that of a background collection, until the next pause. */
static void drop_false_background(struct gc_pairing *pairing,
				  const struct wire_suspension *suspension)
{
	int64_t index = pairing->background.event.gc.index;

	if (!pairing->background_running || suspension->gc_count >= index)
		return;
	abandon_background(pairing);
	pairing->highest_index = MAX(pairing->highest_index, index);
	for (size_t i = 0; i < pairing->ended_count; i++)
		pairing->ended[i].event.gc.kind = GC_BLOCKING;
}

static int64_t counted_start(const struct wire_suspension *suspension)
{
	return (int64_t)(suspension->began - suspension->lead_ns);
}

static void on_first_pause(struct gc_pairing *pairing, const struct wire_gc_pause *record)
{
	const struct wire_suspension *suspension = &record->suspension;
	int64_t from = counted_start(suspension), to = (int64_t)record->header.time, index;
	bool starts_background;

	while (pairing->ended_count && pairing->ended[0].ended < from)
		send_ended(pairing, 1); /* the record of its own pause was dropped */
	drop_false_background(pairing, suspension);
	/* After a background collection the runtime's count falls back to that one's number. */
	index = MAX((int64_t)suspension->gc_count, pairing->highest_index) + 1;
	starts_background = begins_background(pairing, record, index);
	pairing->has_seen_first_pause = true;
	if (record->blind && !pairing->ended_count) {
		struct collection *unseen = &pairing->ended[pairing->ended_count++];

		*unseen =
			(struct collection){ .event = event__make(EVENT_GC, 0, pairing->process) };
		unseen->ended = to;
		unseen->event.gc.index = index;
	}

	for (size_t i = 0; i < pairing->ended_count; i++) {
		bool is_last = i + 1 == pairing->ended_count && !starts_background;
		int64_t until = is_last ? to : MIN(pairing->ended[i].ended, to);

		take_pause(pairing, &pairing->ended[i], suspension, from, until);
		from = until;
	}
	if (starts_background) {
		abandon_background(pairing);
		take_pause(pairing, &pairing->background, suspension, from, to);
		pairing->background.event.gc.index = index;
		pairing->background_running = true;
	}
	send_ended(pairing, pairing->ended_count);
	forget_trigger(pairing);
}

static void on_second_pause(struct gc_pairing *pairing, const struct wire_gc_pause *record)
{
	const struct wire_suspension *suspension = &record->suspension;
	struct event *event = &pairing->background.event;
	int64_t began = counted_start(suspension), length = (int64_t)record->header.time - began;

	/* Where only pauses are seen, the first one has already stood for this collection. */
	if (record->blind && pairing->has_seen_first_pause)
		return;
	drop_remains_of_background(pairing);
	pairing->background_running = true;
	event->time = event->time ?: began;
	if (event->gc.second_pause_time == UNKNOWN)
		event->gc.second_pause_time = began + pairing->wall_offset;
	event->gc.second_pause_ns = MAX(event->gc.second_pause_ns, 0) + length;
	event->gc.pause_ns = MAX(event->gc.pause_ns, 0) + length;
	event->gc.suspend_ns =
		MAX(event->gc.suspend_ns, 0) + (int64_t)(suspension->stopped - suspension->began);
	if (record->blind) { /* so its end will not be seen */
		event->gc.duration_ns = UNKNOWN;
		send_background(pairing);
	}
}

/* What has been gathered may be about other collections than the records that follow. */
static void on_gap(struct gc_pairing *pairing)
{
	send_ended(pairing, pairing->ended_count);
	reset(pairing, &pairing->current);
	drop_remains_of_background(pairing);
	forget_trigger(pairing);
	pairing->left.is_known = false;
}

void gc_pairing__feed(struct gc_pairing *pairing, const struct wire_header *record,
		      const struct stack *stack)
{
	const struct wire_gc_pause *pause = (const void *)record;

	if (record->dropped != pairing->dropped)
		on_gap(pairing);
	pairing->dropped = record->dropped;

	switch (record->type) {
	case RECORD_GC_TRIGGER:
		on_trigger(pairing, (const void *)record, stack);
		break;
	case RECORD_GC_GLOBAL_HISTORY:
		on_global_history(pairing, (const void *)record);
		break;
	case RECORD_GC_HEAP_HISTORY:
		on_heap_history(pairing, (const void *)record);
		break;
	case RECORD_GC_END:
		on_end(pairing, (const void *)record);
		break;
	case RECORD_GC_STATS:
		on_stats(pairing, (const void *)record);
		break;
	case RECORD_GC_PAUSE:
		if (!pause->suspension.began) /* it began before tracing did */
			send_ended(pairing, pairing->ended_count);
		else if (pause->suspension.reason == SUSPEND_FOR_GC_PREP)
			on_second_pause(pairing, pause);
		else
			on_first_pause(pairing, pause);
		break;
	default:
		break;
	}
}

void gc_pairing__finish(struct gc_pairing *pairing)
{
	struct event lost =
		event__make(EVENT_LOST, pairing->background.event.time + pairing->wall_offset,
			    pairing->process);

	send_ended(pairing, pairing->ended_count);
	if (pairing->background_running && !pairing->background.ended) {
		lost.lost.what = "gc";
		lost.lost.count = 1;
		lost.lost.reason = "a background collection was still running at the end";
		event_sink__send(&pairing->sink, &lost);
	}
	abandon_background(pairing);
}
