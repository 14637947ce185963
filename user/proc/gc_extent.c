#include "user/proc/gc_extent.h"

#include "base/clock.h"

#define COLLECTION_WAIT_NS (20 * NS_PER_MS)
/* A segment's objects start after a header, which a gap of up to this much is taken for. */
#define SEGMENT_HEADER_LIMIT (64 << 10)

struct listing {
	const struct gc_heap *gc;
	struct gc_ranges ranges;
};

static bool list_segments(void *context)
{
	struct listing *listing = context;

	return gc_heap__ranges(listing->gc, &listing->ranges);
}

static void add_segment(struct gc_extent *extent, const struct gc_range *segment)
{
	struct memory_range *last =
		extent->ranges.count ? &extent->ranges.items[extent->ranges.count - 1] : NULL;

	if (last && segment->start <= last->end + SEGMENT_HEADER_LIMIT)
		last->end = MAX(last->end, segment->reserved_end);
	else
		vec__push(&extent->ranges,
			  (struct memory_range){ segment->start, segment->reserved_end });
}

int gc_extent__update(struct gc_extent *extent, struct clr_runtime *runtime)
{
	struct listing listing = { &runtime->gc };
	int err = clr_runtime__open(runtime, CLR_HEAP);
	struct memory_range reserved;
	struct gc_epoch epoch;

	extent->ranges.count = 0;
	if (err)
		return err;
	if (gc_heap__reservation(&runtime->gc, &reserved.start, &reserved.end)) {
		vec__push(&extent->ranges, reserved);
		return 0;
	}
	err = gc_heap__between_collections(&runtime->gc, clock__monotonic() + COLLECTION_WAIT_NS,
					   &epoch, list_segments, &listing);
	vec_for_each(segment, &listing.ranges.all)
		if (!err && segment->space != GC_SPACE_FROZEN)
			add_segment(extent, segment);
	vec__free(&listing.ranges.all);
	return err;
}
