/* The edges of a pause, between which pauses.bpf.c follows a process's threads. */
#pragma once

#include "bpf/record.h"

/* On the whole host. While it is 0, the scheduler's probes return at once. */
extern __u32 open_pauses;

/* A clock that runs while this queue's cgroup, or any parent of it, is throttled. */
static __always_inline __u64 throttle_clock(struct cfs_rq *queue)
{
	if (bpf_core_field_exists(queue->throttled_clock_self_time))
		return BPF_CORE_READ(queue, throttled_clock_self_time);
	if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return BPF_CORE_READ(queue, throttled_clock_pelt_time);
	return 0;
}

/* Where the scheduler is not followed, this is all that is learned of a pause. */
static __always_inline void pause__note_edge(struct wire_target *target, enum pause_edge edge)
{
	struct wire_thread_totals *totals = &target->anatomy.edges[edge];
	struct task_struct *task = bpf_get_current_task_btf();
	struct cfs_rq *queue = NULL;

	if (!target->anatomy.began || target->anatomy.is_followed)
		return;
	if (!bpf_core_field_exists(task->sched_info) ||
	    (__u32)task->pid != target->anatomy.suspender) {
		target->anatomy.incomplete = true;
		return;
	}
	if (bpf_core_field_exists(task->se.cfs_rq))
		queue = BPF_CORE_READ(task, se.cfs_rq);
	totals->cpu_ns = task->se.sum_exec_runtime;
	totals->run_queue_ns = task->sched_info.run_delay;
	totals->sleeps = task->nvcsw;
	totals->faults = task->min_flt + task->maj_flt;
	totals->queue = (__u64)queue;
	totals->throttle_clock = throttle_clock(queue);
}

/* Returns when it began, or 0 if none was open. Also for a process that ends in a pause. */
static __always_inline __u64 pause__close(struct wire_target *target)
{
	__u64 began = __sync_lock_test_and_set(&target->anatomy.began, 0);

	if (began)
		count(open_pauses, -1);
	/* The probes were taken away meanwhile. */
	target->anatomy.incomplete |= target->anatomy.is_followed && !control.follows_pauses;
	return began;
}

static __always_inline void pause__open(struct wire_target *target, __u32 reason, __u64 now)
{
	if (!target__wants(target, STREAM_PAUSES) ||
	    (reason != SUSPEND_FOR_GC && reason != SUSPEND_FOR_GC_PREP))
		return;
	pause__close(target);
	__builtin_memset(&target->anatomy, 0, sizeof(target->anatomy));
	target->anatomy.suspender = (__u32)bpf_get_current_pid_tgid();
	target->anatomy.is_followed = control.follows_pauses;
	count(open_pauses, 1);
	target->anatomy.began = now;
	pause__note_edge(target, EDGE_BEGIN);
}
