/* Allocation. The runtime ticks about every 100 KB; at a high rate, ticks are merged here. */
#include "bpf/record.h"

#define TICK_BYTES (100 << 10)
/* After each so many samples in a second, one sample stands for one more tick. */
#define SAMPLES_PER_STEP 20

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

	read_arguments(regs, arguments, 9);
	heap = (__u32)(is_tick ? arguments[1] : arguments[0]);
	amount = is_tick ? arguments[3] : weigh(arguments[5]);
	barrier_var(heap);
	if (!target || (!is_tick && current_probe(regs) != PROBE_ALLOCATION_SAMPLED) || heap > 2)
		return 0;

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

	record = record__begin(
		target, STREAM_ALLOC, RECORD_ALLOC, sizeof(*record), now,
		stream__stack(target, STREAM_ALLOC, stream__rank(target, STREAM_ALLOC, now), regs));
	if (!record)
		return 0;
	bytes = __sync_lock_test_and_set(&target->unsampled_bytes[heap], 0);
	record->bytes = bytes;
	record->heap = heap;
	record->object_bytes = is_tick ? arguments[8] : arguments[5];
	read_utf16(record->type, sizeof(record->type), is_tick ? arguments[5] : arguments[3]);
	record__send(record, false);
	return 0;
}
