/* The latest looks at one process's heap, and what its collections say of what stays. */
#pragma once

#include "user/analyze/observe/trend.h"
#include "user/model/heap_look.h"

/* Two show growth, and a third that it goes on. */
#define LOOKS_COMPARED 3

/* All zeroes is an empty one. */
struct heap_observation {
	struct heap_look looks[LOOKS_COMPARED]; /* whole ones with holders, oldest first */
	size_t look_count;
	struct heap_look arriving;
	struct event
		*largest_type; /* of the latest look, even if that was only a census; or NULL */
	/* Of all looks, those that failed or fell short included. */
	int64_t tries, first_began, last_began;

	int64_t young_promoted_bytes;
	int64_t full_gcs, first_full_bytes, last_full_bytes; /* the heap after them */
};

void heap_observation__add(struct heap_observation *heap, const struct event *event);
void heap_observation__free(struct heap_observation *heap);

/* NULL if there is none. */
static inline const struct heap_look *heap_observation__latest(const struct heap_observation *heap)
{
	return heap->look_count ? &heap->looks[heap->look_count - 1] : NULL;
}

/* The one to compare the latest with; NULL before the second. */
static inline const struct heap_look *heap_observation__oldest(const struct heap_observation *heap)
{
	return heap->look_count > 1 ? &heap->looks[0] : NULL;
}

/* Of what is reachable. It may be negative. */
static inline struct growth heap_look__growth(const struct heap_look *after,
					      const struct heap_look *before)
{
	return (struct growth){ after->heap->heap.bytes - before->heap->heap.bytes, before->time,
				after->time - before->time };
}

/* Between the last two looks, which there must be. */
static inline struct growth heap_observation__latest_growth(const struct heap_observation *heap)
{
	const struct heap_look *latest = heap_observation__latest(heap);

	return heap_look__growth(latest, latest - 1);
}
