#include "user/analyze/rules/heap_wants.h"

#include "user/analyze/rules/memory_growth.h"

/* Time goes by the counters, so this comes to three seconds: three looks fit into ten. */
#define SHORTEST_GAP_NS (5 * NS_PER_SEC / 2)
#define GAP_AFTER_NO_GROWTH_NS (10 * NS_PER_SEC)
#define LONGEST_GAP_NS (60 * NS_PER_SEC)
#define SLACK_NS (NS_PER_SEC / 2)
/* A heap that would take most of the watch to walk is left alone until that has lasted longer. */
#define WALKED_AT_ONCE_BYTES (1LL << 30)
#define WALKED_PER_SECOND_BYTES (64LL << 20)
#define GCS_FOR_A_TREND 2
#define RECENT_INTERVALS 30

static int64_t slowest_rate(const struct thresholds *limit)
{
	return limit->growth_rate / SLOWEST_DIVISOR;
}

static bool collects_often(const struct timeline *timeline)
{
	size_t count = timeline->intervals.count;
	int64_t gcs = 0;

	for (size_t i = count - MIN(count, RECENT_INTERVALS); i < count; i++)
		amount__add(&gcs, counters__gcs(&timeline->intervals.items[i].counters));
	return gcs >= GCS_FOR_A_TREND;
}

/* True if the last two looks found next to nothing new. */
static bool has_settled(const struct heap_observation *heap, const struct thresholds *limit)
{
	struct growth growth;

	if (!heap_observation__oldest(heap))
		return false;
	growth = heap_observation__latest_growth(heap);
	return growth__rate(&growth) < slowest_rate(limit);
}

bool heap__may_grow(const struct observation *seen, const struct thresholds *limit)
{
	const struct timeline *timeline = &seen->timeline;
	const struct counters_event *first;

	if (!timeline->intervals.count)
		return false;
	if (seen->heap.look_count == LOOKS_COMPARED - 1 && !has_settled(&seen->heap, limit))
		return true;
	if (timeline__is_up(timeline, LEVEL_HEAP, limit->growth_rate, slowest_rate(limit)))
		return true;
	if (collects_often(timeline))
		return false;
	/* Without collections, all that is allocated may be alive. */
	first = &timeline->intervals.items->counters;
	return (timeline->intervals.count == 1 && counters__gcs(first) <= 0 &&
		first->allocated_bytes >= limit->growth_rate) ||
	       timeline__is_up(timeline, LEVEL_OBJECTS, limit->growth_rate, slowest_rate(limit));
}

static uint32_t want_after(const struct observation *seen, int64_t gap_ns)
{
	const struct timeline *timeline = &seen->timeline;
	const struct heap_observation *heap = &seen->heap;
	int64_t now = timeline__end(timeline), bytes = timeline__level(timeline, LEVEL_OBJECTS);

	if (bytes < 0 ||
	    bytes - WALKED_AT_ONCE_BYTES > amount__scale(now - timeline->intervals.items->start,
							 NS_PER_SEC, WALKED_PER_SECOND_BYTES))
		return 0;
	if (heap->tries && now - heap->last_began < gap_ns)
		return 0;
	return SUBJECT_HEAP;
}

uint32_t heap__want_series(const struct observation *seen, const struct thresholds *limit)
{
	const struct heap_observation *heap = &seen->heap;
	int64_t gap_ns = MAX(heap->last_began - heap->first_began - SLACK_NS, SHORTEST_GAP_NS);

	if (has_settled(heap, limit))
		gap_ns = MAX(gap_ns, GAP_AFTER_NO_GROWTH_NS);
	return want_after(seen, MIN(gap_ns, LONGEST_GAP_NS));
}

uint32_t heap__want_one(const struct observation *seen)
{
	return want_after(seen, LONGEST_GAP_NS);
}
