#include "user/analyze/observe/heap.h"

#include "base/text.h"
#include "user/analyze/observe/amounts.h"

static void note_try(struct heap_observation *heap, const struct event *event)
{
	heap->last_began = MAX(event->time, 0);
	if (!heap->tries++)
		heap->first_began = heap->last_began;
}

/* What one look missed and the next saw would pass for growth. */
static bool is_comparable(const struct heap_observation *heap, const struct heap_look *look)
{
	const struct heap_look *latest = heap_observation__latest(heap);
	const struct heap_event *whole = &look->heap->heap;

	return whole->bytes >= 0 && whole->bytes < AMOUNT_LIMIT && !whole->incomplete &&
	       !whole->only_type && look->time > (latest ? latest->time : 0);
}

/* While growth is even, the longer span shows more of it. Otherwise the oldest look is outdated. */
static size_t least_needed(const struct heap_observation *heap)
{
	struct growth early = heap_look__growth(&heap->looks[1], &heap->looks[0]);
	struct growth late = heap_look__growth(&heap->arriving, &heap->looks[1]);
	int64_t before = growth__rate(&early), since = growth__rate(&late);

	return before > since / 2 && since > before / 2;
}

static void keep_arrived(struct heap_observation *heap)
{
	if (heap->look_count == LOOKS_COMPARED) {
		size_t at = least_needed(heap);

		heap_look__free(&heap->looks[at]);
		memmove(&heap->looks[at], &heap->looks[at + 1],
			(--heap->look_count - at) * sizeof(*heap->looks));
	}
	heap->looks[heap->look_count++] = heap->arriving;
	heap->arriving = (struct heap_look){ 0 };
}

static void add_gc(struct heap_observation *heap, const struct gc_event *gc)
{
	if (gc->generation != OLDEST_GENERATION) {
		amount__add(&heap->young_promoted_bytes, gc->promoted_bytes);
	} else if (gc->heap_after_bytes >= 0) {
		heap->last_full_bytes = amount__known(gc->heap_after_bytes);
		if (!heap->full_gcs++)
			heap->first_full_bytes = heap->last_full_bytes;
	}
}

void heap_observation__add(struct heap_observation *heap, const struct event *event)
{
	switch (event->kind) {
	case EVENT_GC:
		add_gc(heap, &event->gc);
		break;
	case EVENT_LOST:
		if (text__equal(event->lost.what, HEAP_LOST))
			note_try(heap, event);
		break;
	case EVENT_HEAP_TYPE: /* they come largest first */
		if (event->heap_type.type &&
		    (!heap->largest_type || heap->largest_type->time != event->time)) {
			event__free(heap->largest_type);
			heap->largest_type = event__clone(event);
		}
		break;
	case EVENT_HEAP_NODE:
	case EVENT_HEAP_PIN:
		heap_look__add(&heap->arriving, event);
		break;
	case EVENT_HEAP:
		note_try(heap, event);
		if (heap_look__add(&heap->arriving, event) && is_comparable(heap, &heap->arriving))
			keep_arrived(heap);
		heap_look__free(&heap->arriving);
		break;
	default:
		break;
	}
}

void heap_observation__free(struct heap_observation *heap)
{
	for (size_t i = 0; i < heap->look_count; i++)
		heap_look__free(&heap->looks[i]);
	heap_look__free(&heap->arriving);
	event__free(heap->largest_type);
}
