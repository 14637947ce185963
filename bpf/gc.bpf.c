/* Collections and their pauses. Argument numbers follow ClrEtwAll.man. */
#include "bpf/pauses.h"

/* induced, induced_not_forced, induced_compacting and induced_aggressive. */
#define INDUCED_REASONS (1 << 1 | 1 << 7 | 1 << 10 | 1 << 17)
#define URGENT_STACKS 10

#define BEGIN(record, type, regs)                                                                  \
	record__begin(target, STREAM_GC, type, sizeof(*(record)), now, regs)

static __always_inline void triggered(struct pt_regs *regs, struct wire_target *target, __u64 now,
				      __u32 reason)
{
	bool may_be_induced = reason >= 32 || (INDUCED_REASONS >> reason & 1);
	struct wire_gc_trigger *record;

	target->saw_gc_trigger = true;
	if ((target->flags & TARGET_INDUCED_STACKS) && !may_be_induced)
		regs = NULL;
	else
		regs = stream__stack(target, STREAM_GC, stream__rank(target, STREAM_GC, now), regs);
	record = BEGIN(record, RECORD_GC_TRIGGER, regs);
	if (!record)
		return;
	record->reason = reason;
	/* Few, and a program that ends with a GC.Collect() has to be named while it is there. */
	record__send(record, record->header.stack_at && may_be_induced &&
				     target->windows[STREAM_GC].count < URGENT_STACKS);
}

/*
 * A background collection pauses a second time, on its own thread. The GC gives the same reason for
 * two pauses that the runtime's total leaves out: a third one, to walk the heap for a tracing
 * session, and the one in which the server GC's first thread changes the number of heaps.
 */
static __always_inline bool is_aside(struct wire_target *target, __u32 reason)
{
	if (reason == SUSPEND_FOR_GC)
		target->gc_suspender = current_tid();
	if (reason != SUSPEND_FOR_GC_PREP)
		return false;
	if (target->gc_suspender == current_tid() || target->had_second_pause)
		return true;
	/* Only if the end of this collection will be seen. */
	target->had_second_pause = target->gc_suspender && !(target->flags & TARGET_GC_BLIND);
	return false;
}

/* Several threads can be waiting to suspend the others, so this is kept with the thread. */
static __always_inline void suspend_begin(struct pt_regs *regs, struct wire_target *target,
					  __u64 now)
{
	struct thread_state *thread = current_thread();
	__u32 reason = argument(regs, 0);

	if (!thread)
		return;
	thread->suspension = (struct wire_suspension){
		.began = now,
		.tid = current_tid(),
		.reason = reason,
		.gc_count = argument(regs, 1),
		.is_aside = is_aside(target, reason),
	};
	if (!thread->suspension.is_aside)
		pause__open(target, reason, now);
	if (reason != SUSPEND_FOR_GC)
		return;
	/* The GC notices that its events are on only after it has been triggered once more. */
	if (!target->saw_gc_trigger)
		triggered(regs, target, now, GC_REASON_NOT_SEEN);
	if ((target->flags & TARGET_HOLD) && !target->was_held) {
		target->was_held = true;
		lifecycle__send(LIFECYCLE_PROGRESS, target->pid, 0, true);
	}
}

/* Negative if it is not known. */
static __always_inline __s64 read_pause_total(const struct wire_target *target)
{
	__s64 microseconds;

	if (!target->pause_total ||
	    bpf_probe_read_user(&microseconds, sizeof(microseconds), (void *)target->pause_total))
		return -1;
	return microseconds;
}

/*
 * The server GC's clock is not tied to its events, and on a busy host they differ by milliseconds.
 * It starts before the GC has taken its locks. It stops before the GC wakes its other threads,
 * which can take the CPU from the one that is to restart the app. Returns the pause's end by that
 * clock.
 */
static __always_inline __u64 go_by_own_clock(const struct wire_target *target,
					     struct wire_suspension *suspension, __u64 now)
{
	__u64 length = (read_pause_total(target) - suspension->earlier_pauses) * 1000;
	__u64 end = suspension->began + length;

	/* User space can find the total in the middle of a pause. */
	if (suspension->earlier_pauses < 0)
		return now;
	if (end > now && end - now < NS_PER_SEC)
		suspension->lead_ns = end - now;
	return suspension->collected && end >= suspension->collected && end < now ? end : now;
}

/* From here to the restart the runtime holds a lock, so the process has just one suspension. */
static __always_inline void suspend_end(struct wire_target *target, __u64 now)
{
	struct thread_state *thread = current_thread();

	if (!thread)
		return;
	target->suspension = thread->suspension;
	target->suspension.stopped = now;
	target->suspension.earlier_pauses = read_pause_total(target);
	target->anatomy.suspended = target->anatomy.began == target->suspension.began;
	if (target->anatomy.suspended)
		pause__note_edge(target, EDGE_SUSPENDED);
	thread->suspension = (struct wire_suspension){ 0 };
}

static __always_inline void restart_begin(struct wire_target *target, __u64 now)
{
	struct wire_suspension suspension = target->suspension;
	bool blind = (target->flags & TARGET_GC_BLIND) && !suspension.gcs_ended;
	struct wire_gc_pause *record;
	__u64 opened, end = now;

	target->suspension = (struct wire_suspension){ 0 };
	if (suspension.is_aside) {
		count(target->totals.gc_other_pause_ns, now - suspension.began);
		return;
	}
	if (suspension.began) {
		if (suspension.reason != SUSPEND_FOR_GC && suspension.reason != SUSPEND_FOR_GC_PREP)
			return;
		end = go_by_own_clock(target, &suspension, now);
		count(target->totals.gc_pause_ns, suspension.lead_ns + end - suspension.began);
		count(target->totals.gc_other_pause_ns, now - end);
		if (blind && suspension.reason == SUSPEND_FOR_GC)
			count(target->totals.gc_unclassified, 1);
	}
	pause__note_edge(target, EDGE_END);
	opened = pause__close(target);
	record = BEGIN(record, RECORD_GC_PAUSE, NULL);
	if (!record)
		return;
	record->header.time = end;
	record->suspension = suspension;
	record->anatomy = target->anatomy;
	record->anatomy.began = opened;
	record->blind = blind;
	record__send(record, false);
}

static __always_inline void global_history(struct pt_regs *regs, struct wire_target *target,
					   __u64 now)
{
	struct wire_gc_global_history *record = BEGIN(record, RECORD_GC_GLOBAL_HISTORY, NULL);

	if (!record)
		return;
	record->heaps = argument(regs, 1);
	record->generation = argument(regs, 2);
	record->reason = argument(regs, 4);
	record->mechanisms = argument(regs, 5);
	record->memory_load = argument(regs, 8);
	record__send(record, false);
}

static __always_inline void heap_history(struct pt_regs *regs, struct wire_target *target,
					 __u64 now)
{
	struct wire_gc_heap_history *record;
	__u64 arguments[17];

	if (target->suspension.began)
		target->suspension.collected = now;
	/* The last three are an array's length, the size of an element, and its address. */
	read_arguments(regs, arguments, 17);
	if ((__u32)arguments[14] != WIRE_GENERATIONS ||
	    (__u32)arguments[15] != sizeof(struct wire_generation))
		return;
	record = BEGIN(record, RECORD_GC_HEAP_HISTORY, NULL);
	if (!record)
		return;
	if (bpf_probe_read_user(record->generations, sizeof(record->generations),
				(void *)arguments[16]))
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
	else
		record__send(record, false);
}

static __always_inline void gc_end(struct pt_regs *regs, struct wire_target *target, __u64 now)
{
	__u64 generation = (__u32)argument(regs, 1);
	struct wire_gc_end *record;

	barrier_var(generation);
	if (generation > 2)
		return;
	count(target->totals.gc_count[generation], 1);
	target->suspension.gcs_ended++;
	if (generation == 2)
		target->had_second_pause = false;
	record = BEGIN(record, RECORD_GC_END, NULL);
	if (!record)
		return;
	record->index = argument(regs, 0);
	record->generation = generation;
	record__send(record, false);
}

static __always_inline void heap_stats(struct pt_regs *regs, struct wire_target *target, __u64 now)
{
	struct wire_gc_stats *record = BEGIN(record, RECORD_GC_STATS, NULL);
	__u64 arguments[16];

	if (!record)
		return;
	read_arguments(regs, arguments, 16);
#pragma unroll
	for (int generation = 0; generation < WIRE_GENERATIONS; generation++) {
		/* The pinned object heap was added at the end. */
		int first = generation < 4 ? 2 * generation : 14;

		record->size[generation] = arguments[first];
		record->promoted[generation] = arguments[first + 1];
	}
	record->pinned_objects = arguments[10];
	record->handles = arguments[12];
	record__send(record, false);
}

SEC("uprobe")
int on_gc(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_GC);
	__u64 now = bpf_ktime_get_ns();

	if (!target)
		return 0;
	switch (current_probe(regs)) {
	case PROBE_GC_TRIGGERED:
		triggered(regs, target, now, argument(regs, 0));
		break;
	case PROBE_SUSPEND_BEGIN:
		suspend_begin(regs, target, now);
		break;
	case PROBE_SUSPEND_END:
		suspend_end(target, now);
		break;
	case PROBE_RESTART_BEGIN:
		restart_begin(target, now);
		break;
	case PROBE_GC_GLOBAL_HISTORY:
		global_history(regs, target, now);
		break;
	case PROBE_GC_HEAP_HISTORY:
		heap_history(regs, target, now);
		break;
	case PROBE_GC_END:
		gc_end(regs, target, now);
		break;
	case PROBE_GC_STATS:
		heap_stats(regs, target, now);
		break;
	default:
		break;
	}
	return 0;
}
