/* Allocation. The runtime ticks about every 100 KB; at a high rate, ticks are merged here. */
#include "bpf/record.h"

#define TICK_BYTES (100 << 10)
/* After each so many samples in a second, one sample stands for one more tick. */
#define SAMPLES_PER_STEP 20

/* GCAllocationTick_V4(amount32, heap, instance, amount, type id, type, heap index, address, size).
 */
SEC("uprobe")
int on_allocation(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_ALLOC);
	__u64 heap = (__u32)argument(regs, 1), amount = argument(regs, 3);
	__u64 now, bytes, sent, stride;
	struct wire_alloc *record;

	barrier_var(heap);
	if (!target || current_probe(regs) != PROBE_ALLOCATION_TICK || heap > 2)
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
	record->object_bytes = argument(regs, 8);
	read_utf16(record->type, sizeof(record->type), argument(regs, 5));
	record__send(record, false);
	return 0;
}
