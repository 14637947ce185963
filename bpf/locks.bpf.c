/* Waits for a Monitor. The runtime's own duration is a double, which BPF cannot read. */
#include "bpf/record.h"

#define CONTENTION_NATIVE 1
/* A wait this long is sent whatever the rate. A thread can have only 100 of them a second. */
#define LONG_WAIT_NS 10000000

/* ContentionStart_V2(flags, instance, lock, object, owner); V1 has only the first two. */
static __always_inline void started(struct pt_regs *regs, struct wire_target *target,
				    struct thread_state *thread, __u64 now)
{
	bool has_owner = current_probe(regs) == PROBE_CONTENTION_START_OWNED;

	count(target->totals.lock_count, 1);
	thread->lock_began = now;
	thread->lock_id = has_owner ? argument(regs, 2) : 0;
	thread->lock_owner = has_owner ? argument(regs, 4) : 0;
}

static __always_inline void stopped(struct pt_regs *regs, struct wire_target *target,
				    struct thread_state *thread, __u64 now)
{
	__u64 began = thread->lock_began, rank;
	struct wire_lock *record;

	if (!began)
		return;
	thread->lock_began = 0;
	count(target->totals.lock_wait_ns, now - began);

	rank = now - began >= LONG_WAIT_NS ? 0 : stream__admit(target, STREAM_LOCKS, now);
	if (rank >= control.records_per_second) {
		count(target->totals.losses[STREAM_LOCKS].thinned, 1);
		return;
	}
	record = record__begin(target, STREAM_LOCKS, RECORD_LOCK, sizeof(*record), now,
			       stream__stack(target, STREAM_LOCKS, rank, regs));
	if (!record)
		return;
	record->began = began;
	record->lock_id = thread->lock_id;
	record->owner = thread->lock_owner;
	record__send(record, false);
}

SEC("uprobe")
int on_lock(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_LOCKS);
	struct thread_state *thread;

	if (!target || (__u8)argument(regs, 0) == CONTENTION_NATIVE)
		return 0;
	thread = current_thread();
	if (!thread)
		count(target->totals.losses[STREAM_LOCKS].dropped, 1);
	else if (current_probe(regs) == PROBE_CONTENTION_STOP)
		stopped(regs, target, thread, bpf_ktime_get_ns());
	else
		started(regs, target, thread, bpf_ktime_get_ns());
	return 0;
}
