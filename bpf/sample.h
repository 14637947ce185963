/* What CPU samples, thread snapshots and waits have in common. */
#pragma once

#include "bpf/record.h"

/* A compilation that never reports its end must not mark its thread for ever. */
#define JIT_PATIENCE_NS (5 * NS_PER_SEC)

/* Only threads of traced processes have one, which makes it the cheapest test for being traced. */
struct watched_thread {
	__u32 slot, serial;
	__u32 epoch;
	__u32 sweep;	      /* the last that reported it */
	__u64 stack_switches; /* one more than its context switches when a sweep sent its stack */
	__u64 swept_switches; /* the same, at the last sweep */
	struct wire_waits waits;
	__u64 sampled_at; /* its last CPU sample, plus the time that it has waited since; or 0 */
	__u64 site_places[WAIT_SITES];
	__u32 newest_site;
	struct wire_window wait_window;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct watched_thread);
} watched_threads __weak SEC(".maps");

static __always_inline struct watched_thread *watched__find(struct task_struct *task)
{
	return bpf_task_storage_get(&watched_threads, task, NULL, 0);
}

/* Allocates, so it is not for the scheduler's tracepoint, which holds a run queue's lock. */
static __always_inline struct watched_thread *watched__add(struct task_struct *task,
							   const struct wire_target *target)
{
	struct watched_thread *thread =
		bpf_task_storage_get(&watched_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (thread && (thread->serial != target->serial || thread->epoch != target->sweep.epoch))
		*thread = (struct watched_thread){
			.slot = target->slot,
			.serial = target->serial,
			.epoch = target->sweep.epoch,
		};
	return thread;
}

static __always_inline struct wire_target *watched__target(const struct watched_thread *thread)
{
	struct wire_target *target = &targets[thread->slot % TARGET_LIMIT];
	bool is_current = target->serial == thread->serial && target->sweep.epoch == thread->epoch;

	return is_current ? target : NULL;
}

static __always_inline enum wire_activity activity_of(struct task_struct *task,
						      const struct wire_target *target,
						      const struct wire_header *header)
{
	struct thread_state *state = bpf_task_storage_get(&threads, task, NULL, 0);
	const struct jit_start *start;

	if (target->collector_tid == header->tid)
		return WIRE_IN_GC;
	if (!state || !target__wants(target, STREAM_JIT))
		return WIRE_UNKNOWN_ACTIVITY;
	start = &state->compiling[(state->compiles - 1) % JIT_NESTING];
	if (start->method_id && header->time - start->began < JIT_PATIENCE_NS)
		return WIRE_IN_JIT;
	return WIRE_UNKNOWN_ACTIVITY;
}

/* @kernel_bytes is the result of the helper that filled in sample->kernel. */
static __always_inline void sample__describe(struct wire_sample *sample, struct task_struct *task,
					     const struct wire_target *target, long kernel_bytes)
{
	sample->kernel_depth = kernel_bytes > 0 ? (__u64)kernel_bytes / sizeof(__u64) : 0;
	sample->ran_ns = 0;
	sample->in_handler = false;
	sample->activity = activity_of(task, target, &sample->header);
	bpf_core_read(sample->thread_name, sizeof(sample->thread_name), &task->comm);
}

static __always_inline __u64 task__switches(struct task_struct *task)
{
	return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

static __always_inline void thread__describe(struct wire_thread *record, struct task_struct *task,
					     const struct watched_thread *thread, __u32 flags)
{
	record->kernel_state = task->__state;
	record->flags = flags;
	record->epoch = thread->epoch;
	record->cpu_ns = task->se.sum_exec_runtime;
	record->switches = task__switches(task);
	record->waits = thread->waits;
}

/* A record with the stack of @other, or of the current thread if that is NULL. */
static __always_inline struct wire_thread *thread__reserve(struct task_struct *other)
{
	struct task_struct *task = other ?: bpf_get_current_task_btf();

	return (void *)reserve_to_fit_stack(sizeof(struct wire_thread),
					    (void *)bpf_task_pt_regs(task), other);
}
