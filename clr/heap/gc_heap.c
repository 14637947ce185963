#include "clr/heap/gc_heap.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "clr/accessor.h"

#define GENERATION_COUNT 5
#define GENERATION_SIZE_LIMIT 512
#define NEWEST_INTERFACE 2
#define RANGE_LIMIT (1u << 17)
#define SEGMENT_IS_FROZEN 1
#define FINALIZER_QUEUE_LIMIT (1ULL << 31)
#define RETRY_AFTER_US 500
/* The app's own threads can tear a read too, so one failure proves nothing. */
#define FAILURE_LIMIT 3

/* The words of GcDacVars, the versioned interface between any GC and a debugger. */
enum {
	VAR_VERSION = 0,
	VAR_GENERATION_SIZE = 1,
	VAR_GENERATION_COUNT = 2,
	VAR_GENERATIONS = 6,
	VAR_BACKGROUND_STATE = 9,
	VAR_EPHEMERAL_SEGMENT = 10,
	VAR_ALLOCATION_END = 15,
	VAR_FINALIZER_QUEUE = 18,
	VAR_HEAP_COUNT = 22,
	VAR_HEAPS = 23,
	VAR_HANDLE_MAP = 29,
	VAR_HEAP_OFFSETS = 30,
	VAR_GENERATION_OFFSETS = 31,
	VAR_COUNT,
};

/* What VAR_HEAP_OFFSETS and VAR_GENERATION_OFFSETS point to. */
struct heap_offsets {
	int32_t allocation_end, ephemeral_segment, finalizer_queue, others[15], generations;
};

struct generation_offsets {
	int32_t allocation_context, first_segment, start; /* regions have no start: it is -1 */
};

struct heap_segment {
	uint64_t allocated, committed, reserved, used, start, flags, next;
};

/*
 * These come just before the count of background GCs. A background GC that falls back to a blocking
 * one stays in that count, so only @compacting tells that it has moved objects.
 */
struct gen2_counts {
	uint64_t compacting, blocking;
};

/* Methods of IGCHeap, which is versioned too, by their place in its vtable. */
enum {
	METHOD_MEMORY_INFO = 12,
	METHOD_COLLECTION_COUNT = 23,
	METHOD_TOTAL_ALLOCATED_BYTES = 27,
	METHOD_CONDEMNED_GENERATION = 37,
	METHOD_IS_GC_IN_PROGRESS = 38,
	METHOD_TOTAL_PAUSE = 79,
	METHOD_TOTAL_PAUSE_IN_6 = 81,
};

/* Where a generation has free_list_space, then free_obj_space. The GC does not publish it. */
static const struct {
	bool has_regions;
	uint32_t generation_size, free_bytes;
} free_space_offsets[] = {
	{ false, 272, 192 }, /* 6 and 7 */
	{ false, 264, 192 }, /* 8 to 11 */
	{ true, 272, 208 },  /* 7 */
	{ true, 264, 208 },  /* 8 */
	{ true, 256, 200 },  /* 9 to 11 */
};

static bool find_generations(struct gc_heap *gc, struct peek *peek, const uint64_t *vars)
{
	struct generation_offsets offsets;
	uint32_t last_word;

	peek__bytes(peek, vars[VAR_GENERATION_OFFSETS], &offsets, sizeof(offsets));
	gc->has_regions = offsets.start < 0;
	gc->generation.size = vars[VAR_GENERATION_SIZE];
	gc->generation.first_segment = offsets.first_segment;
	gc->generation.start = offsets.start;
	for (size_t i = 0; i < ARRAY_SIZE(free_space_offsets); i++)
		if (free_space_offsets[i].has_regions == gc->has_regions &&
		    free_space_offsets[i].generation_size == vars[VAR_GENERATION_SIZE])
			gc->generation.free_bytes = free_space_offsets[i].free_bytes;
	last_word = gc->generation.size - sizeof(uint64_t);
	return gc->generation.free_bytes && gc->generation.size <= GENERATION_SIZE_LIMIT &&
	       gc->generation.first_segment <= last_word &&
	       (gc->has_regions || gc->generation.start <= last_word);
}

static void find_heaps(struct gc_heap *gc, struct peek *peek, const uint64_t *vars)
{
	struct heap_offsets offsets = { 0 };

	gc->heap_count = vars[VAR_HEAP_COUNT];
	gc->heaps = vars[VAR_HEAPS];
	gc->is_server = gc->heap_count;
	if (gc->is_server)
		peek__bytes(peek, vars[VAR_HEAP_OFFSETS], &offsets, sizeof(offsets));
#define MEMBER(name, var) gc->member.name = gc->is_server ? (uint64_t)offsets.name : vars[var]
	MEMBER(allocation_end, VAR_ALLOCATION_END);
	MEMBER(ephemeral_segment, VAR_EPHEMERAL_SEGMENT);
	MEMBER(finalizer_queue, VAR_FINALIZER_QUEUE);
	MEMBER(generations, VAR_GENERATIONS);
#undef MEMBER
}

static uint64_t find_method(const struct gc_heap *gc, struct peek *peek, int index)
{
	uint64_t vtable = peek__u64(peek, peek__u64(peek, gc->layout->gc_interface));

	return peek__u64(peek, vtable + 8ULL * index);
}

static struct accessor decode_method(const struct gc_heap *gc, struct peek *peek, int index)
{
	struct accessor accessor;

	accessor__decode(&accessor, gc->memory, find_method(gc, peek, index));
	return accessor;
}

/* GcDacVars has no counters, but these methods read them, or their neighbours. */
static void find_counters(struct gc_heap *gc, struct peek *peek)
{
	struct accessor counts = decode_method(gc, peek, METHOD_COLLECTION_COUNT);
	struct accessor allocated = decode_method(gc, peek, METHOD_TOTAL_ALLOCATED_BYTES);
	struct accessor condemned = decode_method(gc, peek, METHOD_CONDEMNED_GENERATION);
	struct accessor in_progress = decode_method(gc, peek, METHOD_IS_GC_IN_PROGRESS);

	/* The count of background GCs, the heaps or their statistics, and the foreground counts. */
	gc->gen2_counts = counts.globals[0].address - sizeof(struct gen2_counts);
	gc->foreground_counts = counts.word_array ?: counts.globals[2].address;
	gc->index = condemned.globals[0].address - sizeof(uint64_t);
	gc->is_suspended = accessor_global__resolve(in_progress.globals[0], peek);
	for (int i = 0; i < 2; i++)
		gc->member.allocated_bytes[i] =
			gc->is_server ? allocated.summed[i] : allocated.globals[i].address;
	gc->summed_heap_count = allocated.globals[0].address;
	/* Where the code can be held against GcDacVars, it must agree. */
	peek->failed |= gc->is_server &&
			(allocated.summed_count < 2 || allocated.globals[1].address != gc->heaps);
}

static struct gen2_counts read_gen2_counts(const struct gc_heap *gc, struct peek *peek)
{
	struct gen2_counts counts;

	peek__bytes(peek, gc->gen2_counts, &counts, sizeof(counts));
	return counts;
}

static bool counters_make_sense(const struct gc_heap *gc, struct peek *peek)
{
	struct gen2_counts gen2 = read_gen2_counts(gc, peek);
	uint64_t index = peek__u64(peek, gc->index);

	peek__u64(peek, gc->foreground_counts);
	gc_heap__allocated_bytes(gc, peek, &(uint32_t){ 0 });
	return peek__u32(peek, gc->is_suspended) <= 1 && !peek->failed && index <= UINT32_MAX &&
	       MAX(gen2.compacting, gen2.blocking) <= index + 1;
}

int gc_heap__open(struct gc_heap *gc, const struct memory *memory, const struct clr_layout *layout,
		  struct clr_problem *problem)
{
	struct peek peek = { memory };
	uint64_t vars[VAR_COUNT];
	uint8_t version;

	*gc = (struct gc_heap){ memory, layout };
	peek__bytes(&peek, peek__u64(&peek, layout->gc_variables), vars, sizeof(vars));
	version = vars[VAR_VERSION];
	if (!version || version > NEWEST_INTERFACE ||
	    vars[VAR_GENERATION_COUNT] != GENERATION_COUNT || !find_generations(gc, &peek, vars))
		return clr_problem__set(problem, "its GC is not laid out as clrbpf expects");
	gc->background_state = vars[VAR_BACKGROUND_STATE];
	gc->handle_map = vars[VAR_HANDLE_MAP];
	find_heaps(gc, &peek, vars);
	find_counters(gc, &peek);
	if (!counters_make_sense(gc, &peek))
		return clr_problem__set(problem, "its GC's counters are not where clrbpf expects");
	return 0;
}

bool gc_heap__epoch(const struct gc_heap *gc, struct gc_epoch *epoch)
{
	struct peek peek = { gc->memory };
	struct gen2_counts gen2;

	if (peek__u32(&peek, gc->is_suspended))
		return false;
	gen2 = read_gen2_counts(gc, &peek);
	epoch->old_moves = gen2.compacting + gen2.blocking;
	epoch->index = peek__u64(&peek, gc->index);
	peek__bytes(&peek, gc->foreground_counts, epoch->foreground_counts,
		    sizeof(epoch->foreground_counts));
	epoch->background_state = peek__u32(&peek, gc->background_state);
	return !peek__u32(&peek, gc->is_suspended);
}

int64_t gc_heap__collections_begun(const struct gc_heap *gc, struct peek *peek)
{
	uint64_t foreground[2];

	peek__bytes(peek, gc->foreground_counts, foreground, sizeof(foreground));
	return (int64_t)(peek__u64(peek, gc->index) + foreground[0] + foreground[1]);
}

int gc_heap__between_collections(const struct gc_heap *gc, int64_t deadline_ns,
				 struct gc_epoch *epoch, bool (*read)(void *context), void *context)
{
	for (int failures = 0; failures < FAILURE_LIMIT;) {
		struct gc_epoch after;
		bool is_running = gc_heap__epoch(gc, epoch);
		bool has_read = is_running && read(context);

		if (is_running && gc_heap__epoch(gc, &after) &&
		    memcmp(epoch, &after, sizeof(after)) == 0) {
			if (has_read)
				return 0;
			failures++;
		} else if (clock__monotonic() >= deadline_ns) {
			return -EBUSY;
		} else if (!is_running) {
			usleep(RETRY_AFTER_US);
		}
	}
	return -EIO;
}

static uint32_t read_heap_count(const struct gc_heap *gc, struct peek *peek, uint64_t address)
{
	uint32_t count = gc->is_server ? peek__u32(peek, address) : 1;

	peek->failed |= !count || count > GC_HEAP_LIMIT;
	return peek->failed ? 0 : count;
}

uint32_t gc_heap__count(const struct gc_heap *gc, struct peek *peek)
{
	return read_heap_count(gc, peek, gc->heap_count);
}

/* What the addresses in gc->member count from. */
static uint64_t base_of(const struct gc_heap *gc, struct peek *peek, uint32_t heap)
{
	return gc->is_server ? peek__u64(peek, peek__u64(peek, gc->heaps) + 8ULL * heap) : 0;
}

/* One of the GC's heaps, while its ranges are being listed. */
struct heap_listing {
	const struct gc_heap *gc;
	struct peek *peek;
	struct gc_ranges *ranges;
	uint64_t ephemeral_segment, allocation_end;
	uint8_t generations[GENERATION_COUNT * GENERATION_SIZE_LIMIT];
};

static uint64_t generation_word(const struct heap_listing *heap, enum gc_space space,
				uint32_t offset)
{
	const uint8_t *generation = heap->generations + (size_t)space * heap->gc->generation.size;
	uint64_t word;

	memcpy(&word, generation + offset, sizeof(word));
	return word;
}

static void add_range(const struct heap_listing *heap, struct gc_range range)
{
	heap->peek->failed |= range.start > range.end || range.end > range.committed_end ||
			      range.committed_end > range.reserved_end ||
			      (range.start | range.end) % sizeof(uint64_t) ||
			      heap->ranges->all.count == RANGE_LIMIT;
	if (!heap->peek->failed)
		vec__push(&heap->ranges->all, range);
}

/* Without regions, one segment ends in gen1 and then gen0. */
static void add_ephemeral_segment(const struct heap_listing *heap, struct gc_range rest)
{
	for (enum gc_space space = GC_SPACE_GEN2; space > GC_SPACE_GEN0; space--) {
		uint64_t end = generation_word(heap, space - 1, heap->gc->generation.start);

		add_range(heap, (struct gc_range){ rest.start, end, end, end, space });
		rest.start = end;
	}
	rest.space = GC_SPACE_GEN0;
	add_range(heap, rest);
}

static void add_segments(const struct heap_listing *heap, enum gc_space space)
{
	uint64_t address = generation_word(heap, space, heap->gc->generation.first_segment);
	struct heap_segment segment;
	uint64_t count = 0, landmark = 0;

	for (; address && peek__bytes(heap->peek, address, &segment, sizeof(segment));
	     address = segment.next) {
		bool is_ephemeral = address == heap->ephemeral_segment;
		struct gc_range range = {
			.start = segment.start,
			.end = is_ephemeral ? heap->allocation_end : segment.allocated,
			.committed_end = segment.committed,
			.reserved_end = segment.reserved,
			.space = segment.flags & SEGMENT_IS_FROZEN ? GC_SPACE_FROZEN : space,
		};

		/* Brent's test for a cycle, which would otherwise be followed up to RANGE_LIMIT. */
		heap->peek->failed |= address == landmark;
		if (powerof2(count))
			landmark = address;
		count++;
		if (is_ephemeral && !heap->gc->has_regions)
			add_ephemeral_segment(heap, range);
		else
			add_range(heap, range);
	}
}

static void add_heap(const struct gc_heap *gc, struct peek *peek, uint32_t index,
		     struct gc_ranges *ranges)
{
	uint64_t base = base_of(gc, peek, index);
	struct heap_listing heap = {
		gc,
		peek,
		ranges,
		.ephemeral_segment = peek__u64(peek, base + gc->member.ephemeral_segment),
		.allocation_end = peek__u64(peek, base + gc->member.allocation_end),
	};

	peek__bytes(peek, base + gc->member.generations, heap.generations,
		    (size_t)GENERATION_COUNT * gc->generation.size);
	for (enum gc_space space = GC_SPACE_GEN0; space < GENERATION_COUNT; space++) {
		if (gc->has_regions || space >= GC_SPACE_GEN2)
			add_segments(&heap, space);
		/* In its free list, and too small for that. */
		ranges->free_bytes += generation_word(&heap, space, gc->generation.free_bytes) +
				      generation_word(&heap, space, gc->generation.free_bytes + 8);
	}
}

static int compare_starts(const void *a, const void *b)
{
	const struct gc_range *first = a, *second = b;

	return COMPARE(first->start, second->start) ?: COMPARE(first->end, second->end);
}

bool gc_heap__ranges(const struct gc_heap *gc, struct gc_ranges *ranges)
{
	struct peek peek = { gc->memory };
	uint32_t count = gc_heap__count(gc, &peek);
	uint64_t previous_end = 0;

	ranges->all.count = 0;
	ranges->free_bytes = 0;
	for (uint32_t i = 0; i < count; i++)
		add_heap(gc, &peek, i, ranges);
	vec__sort(&ranges->all, compare_starts);
	vec_for_each(range, &ranges->all) {
		peek.failed |= range->start < previous_end;
		previous_end = range->end;
	}
	return !peek.failed && ranges->all.count && (int64_t)gc_ranges__object_bytes(ranges) >= 0;
}

const struct gc_range *gc_ranges__find(const struct gc_ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct gc_range *range = &ranges->all.items[middle];

		if (address < range->start)
			high = middle;
		else if (address >= range->end)
			low = middle + 1;
		else
			return range;
	}
	return NULL;
}

uint64_t gc_ranges__object_bytes(const struct gc_ranges *ranges)
{
	uint64_t bytes = 0;

	vec_for_each(range, &ranges->all)
		if (range->space != GC_SPACE_FROZEN)
			bytes += range->end - range->start;
	return bytes - ranges->free_bytes;
}

/* One array holds a part for each generation, and then the two of objects that are due. */
uint64_t gc_heap__finalizer_queue(const struct gc_heap *gc, struct peek *peek, uint32_t heap,
				  uint64_t *list)
{
	uint64_t queue = peek__u64(peek, base_of(gc, peek, heap) + gc->member.finalizer_queue);
	uint64_t ends[GENERATION_COUNT + 2], count;

	peek__bytes(peek, queue, ends, sizeof(ends));
	*list = ends[GENERATION_COUNT - 1];
	count = (ends[GENERATION_COUNT + 1] - *list) / sizeof(uint64_t);
	peek->failed |= count > FINALIZER_QUEUE_LIMIT;
	return peek->failed ? 0 : count;
}

uint64_t gc_heap__allocated_bytes(const struct gc_heap *gc, struct peek *peek, uint32_t *heaps)
{
	uint32_t count = read_heap_count(gc, peek, gc->summed_heap_count);
	uint64_t bytes = 0;

	*heaps = MAX(*heaps, count);
	for (uint32_t i = 0; i < *heaps; i++) {
		uint64_t base = base_of(gc, peek, i);

		bytes += peek__u64(peek, base + gc->member.allocated_bytes[0]) +
			 peek__u64(peek, base + gc->member.allocated_bytes[1]);
	}
	return bytes;
}

bool gc_heap__reservation(const struct gc_heap *gc, uint64_t *start, uint64_t *end)
{
	struct peek peek = { gc->memory };

	*start = peek__u64(&peek, gc->layout->gc_lowest);
	*end = peek__u64(&peek, gc->layout->gc_highest);
	return gc->has_regions && !peek.failed && *start < *end;
}

/* GetMemoryInfo gives the limit as the memory that is available, unless it is zero. */
uint64_t gc_heap__find_hard_limit(const struct gc_heap *gc)
{
	return accessor__find_tested_global(
		gc->memory, find_method(gc, &(struct peek){ gc->memory }, METHOD_MEMORY_INFO));
}

uint64_t gc_heap__find_pause_total(const struct gc_heap *gc)
{
	int method = gc->layout->version == 6 ? METHOD_TOTAL_PAUSE_IN_6 : METHOD_TOTAL_PAUSE;
	struct accessor accessor = decode_method(gc, &(struct peek){ gc->memory }, method);

	return accessor.globals[0].is_word_load ? accessor.globals[0].address : 0;
}
