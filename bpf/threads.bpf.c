/*
 * A sweep reports every thread of a process once, and stops none. A thread that is off the CPU is
 * read where it lies. One that is running is caught by a timer on its own CPU.
 */
#include "bpf/sample.h"

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	if (bpf_core_field_exists(task->on_cpu))
		return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
	return false;
}

static __always_inline void send(struct wire_thread *record)
{
	count(control.sweep_records, 1);
	record__send(record, false);
}

/* Returns false if there was no room, or if the thread ran while its stack was being read. */
static __always_inline bool send_with_stack(struct task_struct *task, struct wire_target *target,
					    struct watched_thread *thread, __u64 switches)
{
	struct wire_thread *record = thread__reserve(task);

	if (!record) {
		control.sweep_pass.without_room++;
		return false;
	}
	header__fill(&record->sample.header, target, STREAM_THREADS, RECORD_THREAD,
		     bpf_ktime_get_ns(), task__tid(task));
	sample__describe(
		&record->sample, task, target,
		bpf_get_task_stack(task, record->sample.kernel, sizeof(record->sample.kernel), 0));
	thread__describe(record, task, thread,
			 task->__state == TASK_RUNNING ? THREAD_PREEMPTED : 0);
	if (is_on_cpu(task) || task__switches(task) != switches) {
		bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
		control.sweep_pass.running++;
		return false;
	}
	/* A thread that has just woken looks like a preempted one, which its wait was not. */
	if (!(record->flags & THREAD_PREEMPTED) || record->waits.site == OTHER_WAITS)
		thread->waits.seen_since = record->waits.seen_since = record->waits.since;
	thread->stack_switches = switches + 1;
	send(record);
	return true;
}

static __always_inline bool send_without_stack(struct task_struct *task, struct wire_target *target,
					       struct watched_thread *thread, __u32 flags)
{
	struct wire_thread *record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);

	if (!record) {
		control.sweep_pass.without_room++;
		return false;
	}
	record->sample.header.stack_at = 0;
	header__fill(&record->sample.header, target, STREAM_THREADS, RECORD_THREAD,
		     bpf_ktime_get_ns(), task__tid(task));
	sample__describe(&record->sample, task, target, 0);
	thread__describe(record, task, thread, flags);
	if (!(flags & THREAD_UNCHANGED))
		thread->stack_switches = 0;
	send(record);
	return true;
}

static __always_inline bool report(struct task_struct *task, struct wire_target *target,
				   struct watched_thread *thread)
{
	__u64 switches = task__switches(task);
	__u32 stride = target->sweep.stride;

	if (is_on_cpu(task)) {
		if (!target__wants(target, STREAM_THREADS))
			return send_without_stack(task, target, thread, 0);
		control.sweep_pass.running++;
		return false;
	}
	/* It was blocked before waits were traced. */
	if (!thread->sweep && !thread->waits.since && target__wants(target, STREAM_WAITS))
		thread->waits.since = bpf_ktime_get_ns();
	if (thread->stack_switches == switches + 1)
		return send_without_stack(task, target, thread, THREAD_UNCHANGED);
	/* A thread that has come to rest never waits for its turn: it may be stuck. */
	if (stride > 1 && thread->swept_switches != switches + 1 &&
	    ((__u32)task->pid + target->sweep.number) % stride) {
		thread->swept_switches = switches + 1;
		return send_without_stack(task, target, thread, THREAD_SKIPPED);
	}
	return send_with_stack(task, target, thread, switches);
}

/* Sleepable, as reading another process's memory has to be. */
SEC("iter.s/task")
int sweep_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct watched_thread *thread;
	struct wire_target *target;

	if (!task || !task->mm)
		return 0;
	target = target__by_pid(task__pid(task));
	if (!target || !target->sweep.is_open)
		return 0;
	thread = watched__add(task, target);
	if (!thread || thread->sweep == target->sweep.number)
		return 0;

	if (!report(task, target, thread)) {
		if (!control.sweep_pass.is_last)
			return 0;
		if (send_without_stack(task, target, thread, 0)) {
			count(target->totals.losses[STREAM_THREADS].stackless, 1);
		} else {
			count(target->totals.losses[STREAM_THREADS].dropped, 1);
			target->sweep.missed_some = true;
		}
	}
	thread->sweep = target->sweep.number;
	return 0;
}

/* Its timers run only for the moment in which a sweep still lacks running threads. */
SEC("perf_event")
int catch_running_thread(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct watched_thread *thread = watched__find(task);
	struct wire_target *target = thread ? watched__target(thread) : NULL;
	struct wire_thread *record;

	if (!target || !target->sweep.is_open || thread->sweep == target->sweep.number || !task->mm)
		return 0;
	record = thread__reserve(NULL);
	if (!record)
		return 0;
	header__fill(&record->sample.header, target, STREAM_THREADS, RECORD_THREAD,
		     bpf_ktime_get_ns(), current_tid());
	sample__describe(
		&record->sample, task, target,
		bpf_get_stack(context, record->sample.kernel, sizeof(record->sample.kernel), 0));
	thread__describe(record, task, thread, THREAD_ON_CPU);
	thread->sweep = target->sweep.number;
	thread->stack_switches = 0;
	send(record);
	return 0;
}
