/* Allocation. The runtime ticks about every 100 KB; at a high rate, ticks are merged here. */
#include "bpf/record.h"

#define TICK_BYTES (100 << 10)
/* After each so many samples in a second, one sample stands for one more tick. */
#define SAMPLES_PER_STEP 20
/* So many samples in a second come with their span, and then ever fewer: 47 of 1,000. */
#define SPANS_IN_FULL 8
#define HOST_SPANS_PER_SECOND 200
/* A process that has had none for so long gets one even while clrbpf is behind. */
#define SPAN_OVERDUE_NS (5 * NS_PER_SEC)
/* A tick counts whole allocation contexts, so its amount is not quite the length of its span. */
#define SPAN_SLACK (24 << 10)

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2 * TARGET_LIMIT);
	__type(key, __u64);   /* a target's serial, and the index of one of its heaps */
	__type(value, __u64); /* the end of the object of its last tick */
} span_starts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wire_window);
} span_window SEC(".maps");

struct span {
	__u64 start, end;
	__u64 type_id, object_bytes;
};

/* Its start stays 0 if a collection or a new region has come between the two ticks. */
static __always_inline void span__find_start(struct span *span, const struct wire_target *target,
					     __u32 heap_index, __u64 amount)
{
	__u64 key = (__u64)target->serial << 32 | heap_index, next = span->end + span->object_bytes;
	__u64 *start = bpf_map_lookup_elem(&span_starts, &key);

	if (!start) {
		bpf_map_update_elem(&span_starts, &key, &next, BPF_ANY);
		return;
	}
	if (next - *start - amount + SPAN_SLACK <= 2 * SPAN_SLACK)
		span->start = *start;
	*start = next;
}

static __always_inline bool is_span_picked(const struct wire_target *target, __u64 sent, __u64 now)
{
	struct wire_window *window = bpf_map_lookup_elem(&span_window, &(__u32){ 0 });
	__u64 waiting = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);

	if (!target->alloc_span_at || now - target->alloc_span_at > SPAN_OVERDUE_NS)
		return waiting < EVENT_RING_SIZE / 8 * 5;
	return window && waiting < EVENT_RING_SIZE / 4 &&
	       bpf_get_prandom_u32() % (sent + 1) < SPANS_IN_FULL &&
	       window__rank(window, now) < HOST_SPANS_PER_SECOND;
}

/* No collection can move these objects meanwhile, since it would have to stop this thread. */
static __always_inline void span__send(const struct span *span, struct wire_target *target,
				       __u64 now)
{
	__u64 first_page = span->start & ~(STACK_PAGE - 1ULL), size = span->end - first_page;
	struct wire_alloc_span *record;

	if (span->end < span->start || size > sizeof(record->pages))
		return;
	record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);
	if (!record)
		return;
	target->alloc_span_at = now;
	header__fill(&record->header, target, STREAM_ALLOC, RECORD_ALLOC_SPAN, now, 0);
	record->header.stack_at = 0;
	record->type_id = span->type_id;
	record->object_bytes = span->object_bytes;
	record->offset = span->start - first_page;
	record->size = span->end - span->start;
	for (__u64 i = 0; i < ALLOC_SPAN_PAGES && i * STACK_PAGE < size; i++)
		read_page(record->pages[i], first_page + i * STACK_PAGE, NULL);
	record__send(record, false);
}

/*
 * The bytes that a randomized sample stands for: the object's size over its chance of being chosen,
 * which is 1 - exp(-x) for x = size / TICK_BYTES. The series is within 2% of that.
 */
static __always_inline __u64 weigh(__u64 size)
{
	__u64 square = size * size / TICK_BYTES;

	if (size > 4 * TICK_BYTES)
		return size;
	return TICK_BYTES + size / 2 + square / 12 - square * square / TICK_BYTES / 900;
}

/*
 * GCAllocationTick_V4(amount32, heap, instance, amount, type id, type, heap index, address, size)
 * or AllocationSampled(heap, instance, type id, type, address, size, offset).
 */
SEC("uprobe")
int on_allocation(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_ALLOC);
	bool is_tick = current_probe(regs) == PROBE_ALLOCATION_TICK;
	__u64 arguments[9], heap, amount, now, bytes, sent, stride;
	struct wire_alloc *record;
	struct span span = { 0 };

	read_arguments(regs, arguments, 9);
	heap = (__u32)(is_tick ? arguments[1] : arguments[0]);
	amount = is_tick ? arguments[3] : weigh(arguments[5]);
	barrier_var(heap);
	if (!target || (!is_tick && current_probe(regs) != PROBE_ALLOCATION_SAMPLED) || heap > 2)
		return 0;
	if (is_tick && heap == 0) {
		span = (struct span){ 0, arguments[7], arguments[4], arguments[8] };
		span__find_start(&span, target, arguments[6], amount);
	}

	/*
	 * A sample carries all the bytes since the last, so the total stays exact. The stride is
	 * uneven so that it cannot fall into step with a loop that allocates several types.
	 */
	now = bpf_ktime_get_ns();
	sent = now - target->windows[STREAM_ALLOC].began < NS_PER_SEC
		       ? target->windows[STREAM_ALLOC].count
		       : 0;
	stride = sent / SAMPLES_PER_STEP * TICK_BYTES;
	count(target->unsampled_bytes[heap], amount);
	if (stride && bpf_get_prandom_u32() % (stride + TICK_BYTES) >= amount)
		return 0;
	if (span.start && is_span_picked(target, sent, now))
		span__send(&span, target, now);

	record = record__begin(
		target, STREAM_ALLOC, RECORD_ALLOC, sizeof(*record), now,
		stream__stack(target, STREAM_ALLOC, stream__rank(target, STREAM_ALLOC, now), regs));
	if (!record)
		return 0;
	bytes = __sync_lock_test_and_set(&target->unsampled_bytes[heap], 0);
	record->bytes = bytes;
	record->heap = heap;
	record->type_id = span.type_id;
	record->object_bytes = is_tick ? arguments[8] : arguments[5];
	read_utf16(record->type, sizeof(record->type), is_tick ? arguments[5] : arguments[3]);
	record__send(record, false);
	return 0;
}
