#include "user/proc/gc_commit.h"

#include "base/clock.h"
#include "user/model/schema.h"

#define MIB (1LL << 20)
/* Reading the mappings takes no more than this part of the time. */
#define COST_FACTOR 500

int64_t gc_commit__within(const struct maps *maps, uint64_t start, uint64_t end)
{
	uint64_t bytes = 0;

	vec_for_each(mapping, &maps->all)
		if (mapping->writable && mapping->start < end && mapping->end > start)
			bytes += MIN(mapping->end, end) - MAX(mapping->start, start);
	return (int64_t)bytes;
}

static int64_t sum_segments(const struct gc_ranges *ranges)
{
	int64_t bytes = 0;

	vec_for_each(range, &ranges->all)
		if (range->space != GC_SPACE_FROZEN)
			total__add(&bytes, (int64_t)(range->committed_end - range->start));
	return bytes;
}

/* Free regions stay committed, and belong to no generation. The mappings show them all. */
static int64_t measure_regions(struct gc_commit *commit, const struct gc_heap *gc)
{
	int64_t cpu_before = clock__read(CLOCK_THREAD_CPUTIME_ID), bytes = UNKNOWN;
	struct maps maps = { 0 };
	uint64_t start, end;

	if (gc_heap__reservation(gc, &start, &end) && !maps__read(&maps, commit->pid))
		bytes = gc_commit__within(&maps, start, end) ?: UNKNOWN;
	maps__free(&maps);
	commit->next_measure_ns = clock__monotonic() +
				  (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * COST_FACTOR;
	return bytes;
}

int64_t gc_commit__measure(struct gc_commit *commit, const struct gc_heap *gc,
			   const struct gc_ranges *ranges, int64_t anon_bytes)
{
	if (anon_bytes == UNKNOWN)
		return UNKNOWN;
	if (!gc->has_regions)
		return ranges ? sum_segments(ranges) : UNKNOWN;
	if (commit->committed_bytes > 0 && llabs(anon_bytes - commit->anon_bytes) < MIB)
		return commit->committed_bytes;
	/* An old figure beside a new total would pass the heap's growth off as native. */
	if (clock__monotonic() < commit->next_measure_ns)
		return UNKNOWN;
	commit->anon_bytes = anon_bytes;
	return commit->committed_bytes = measure_regions(commit, gc);
}
