#include "user/capture/gc_collection.h"

#include "base/clock.h"

/* No heap is this large, so sums of such sizes cannot overflow. */
#define SIZE_LIMIT (1ULL << 48)

/* Programs allocate in generation 0 and in the large and pinned object heaps. */
static const int allocating[] = { 0, 3, 4 };

static int64_t size_of(uint64_t bytes)
{
	return (int64_t)MIN(bytes, SIZE_LIMIT);
}

void collection__add_heap(struct collection *collection, const struct wire_gc_heap_history *record)
{
	collection->heaps_seen++;
	for (int i = 0; i < GC_GENERATIONS; i++) {
		const struct wire_generation *data = &record->generations[i];
		int64_t free_before = size_of(data->free_list_before + data->free_objects_before);
		int64_t free_after = size_of(data->free_list_after + data->free_objects_after);

		total__add(&collection->size_before, size_of(data->size_before));
		total__add(&collection->free_after[i], free_after);
		total__add(&collection->objects_before[i],
			   size_of(data->size_before) - free_before);
		total__add(&collection->objects_after[i], size_of(data->size_after) - free_after);
	}
}

bool collection__has_every_heap(const struct collection *collection)
{
	return collection->has_history && collection->heaps_seen == collection->event.gc.heaps;
}

void collection__take_stats(struct collection *collection, const struct wire_gc_stats *record)
{
	struct gc_event *gc = &collection->event.gc;

	gc->heap_after_bytes = gc->promoted_bytes = 0;
	for (int i = 0; i < GC_GENERATIONS; i++) {
		gc->size_bytes[i] = size_of(record->size[i]);
		gc->heap_after_bytes += gc->size_bytes[i];
		gc->promoted_bytes += size_of(record->promoted[i]);
	}
	gc->pinned_objects = record->pinned_objects;
	gc->handles = record->handles;
}

/* As PerfView does it: what is there now, less what the collection before left. */
static void work_out_allocation(struct collection *collection, struct heap_left *left,
				bool background_running)
{
	struct gc_event *gc = &collection->event.gc;
	bool is_background = gc->kind == GC_BACKGROUND;
	/* The number before a young collection's can belong to a background one that still runs. */
	int64_t skipped = gc->index - left->index - 1;
	bool follows = skipped == 0 || (skipped == 1 && background_running);
	int64_t since_last = collection->event.time - left->time;

	if (is_background && gc->index < left->index) {
		/* The young collections within it have accounted for all that was allocated. */
		gc->allocated_bytes = 0;
		for (int i = OLDEST_GENERATION + 1;
		     i < GC_GENERATIONS && collection__has_every_heap(collection); i++)
			left->objects[i] = collection->objects_after[i];
		return;
	}

	if (collection__has_every_heap(collection) && left->is_known && follows) {
		gc->allocated_bytes = 0;
		for (size_t i = 0; i < ARRAY_SIZE(allocating); i++)
			total__add(&gc->allocated_bytes, collection->objects_before[allocating[i]] -
								 left->objects[allocating[i]]);
		if (since_last > 0)
			gc->allocation_rate = (int64_t)MIN((double)gc->allocated_bytes *
								   NS_PER_SEC / (double)since_last,
							   1e18);
	}

	memcpy(left->objects, collection->objects_after, sizeof(left->objects));
	if (is_background) /* which leaves generation 0 as it found it */
		left->objects[0] = collection->objects_before[0];
	left->is_known = collection__has_every_heap(collection);
	left->index = gc->index;
	left->time = is_background ? collection->event.time : collection->ended;
}

void collection__complete(struct collection *collection, struct heap_left *left,
			  bool background_running)
{
	struct gc_event *gc = &collection->event.gc;

	if (collection__has_every_heap(collection)) {
		gc->heap_before_bytes = collection->size_before;
		memcpy(gc->fragmentation_bytes, collection->free_after,
		       sizeof(collection->free_after));
	}
	work_out_allocation(collection, left, background_running);
}
