/* Waits for a Monitor. The runtime's own duration is a double, which BPF cannot read. */
#include "bpf/record.h"

#define CONTENTION_NATIVE 1
/* A wait this long is sent whatever the rate. A thread can have only 100 of them a second. */
#define LONG_WAIT_NS 10000000

#define BLOCKED_ON_LOCK 2 /* ThreadBlockingInfo.ObjectKind.Lock */
/* Lock's frame was up to 1 KB above the wait's, in code that is not optimised. */
#define SCAN_WORDS 32
#define SCAN_STEPS 6

static __always_inline __u64 read_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address); /* a failure leaves 0 */
	return word;
}

static __always_inline void started(struct wire_target *target, __u64 lock_id, __u64 owner)
{
	struct thread_state *thread = current_thread();

	if (!thread) {
		count(target->totals.losses[STREAM_LOCKS].dropped, 1);
		return;
	}
	count(target->totals.lock_count, 1);
	thread->lock_began = bpf_ktime_get_ns();
	thread->lock_id = lock_id;
	thread->lock_owner = owner;
}

static __always_inline __u64 owner_of(const struct wire_lock_layout *layout, __u64 lock)
{
	__u64 id, thread;

	if (!layout->lock_owner || !layout->threads_by_id)
		return 0;
	id = (__u32)read_word(lock + layout->lock_owner);
	thread = id ? read_word(read_word(layout->threads_by_id) + id * sizeof(__u64)) : 0;
	return thread ? read_word(thread + layout->thread_os_id) : 0;
}

/*
 * For debuggers, a thread that blocks on a Lock keeps a ThreadBlockingInfo.Scope on its stack: the
 * Lock, a pointer to that very word, and the kind. It clears the first two when the wait is over.
 */
static __always_inline __u64 awaited_lock(__u64 stack)
{
	__u64 words[SCAN_WORDS + 2];

	for (int step = 0; step < SCAN_STEPS; step++) {
		bpf_probe_read_user(words, sizeof(words), (void *)stack);
		for (int i = 0; i < SCAN_WORDS; i++, stack += sizeof(__u64))
			if (words[i + 1] == stack && (__u32)words[i + 2] == BLOCKED_ON_LOCK)
				return words[i];
	}
	return 0;
}

/* Any wait of managed code. The call has no GC transition, so no object moves meanwhile. */
static __always_inline void wait_began(struct pt_regs *regs, struct wire_target *target)
{
	const struct wire_lock_layout *layout = &target->lock_layout;
	__u64 lock = awaited_lock(REGISTER(regs, sp));

	/* A Span of two numbers on the stack has the same shape, but leads to no MethodTable. */
	if (!lock || !read_word(read_word(lock)))
		return;
	if (layout->wait_count)
		target->runtime_lock_count = read_word(layout->wait_count);
	started(target, 0, owner_of(layout, lock));
}

static __always_inline void stopped(struct pt_regs *regs, struct wire_target *target)
{
	struct thread_state *thread =
		bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
	__u64 began = thread ? thread->lock_began : 0, now, rank;
	struct wire_lock *record;

	if (!thread || !began)
		return;
	now = bpf_ktime_get_ns();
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
	enum probe probe = current_probe(regs);

	if (!target)
		return 0;
	/* ContentionStart_V2(flags, instance, lock, object, owner); V1 has only the first two. */
	if (probe == PROBE_WAIT_BEGINS)
		wait_began(regs, target);
	else if (probe != PROBE_WAIT_ENDS && (__u8)argument(regs, 0) == CONTENTION_NATIVE)
		return 0;
	else if (probe == PROBE_CONTENTION_START_OWNED)
		started(target, argument(regs, 2), argument(regs, 4));
	else if (probe == PROBE_CONTENTION_START)
		started(target, 0, 0);
	else
		stopped(regs, target);
	return 0;
}
