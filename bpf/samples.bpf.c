/* CPU samples. */
#include "bpf/sample.h"

/*
 * A virtual machine's timer can miss a third of the time of a thread that runs in short bursts.
 * Where waits are timed, the time between them is known, and a sample can stand for just that.
 */
static __always_inline __u64 take_time_run(struct task_struct *task,
					   const struct wire_target *target, __u64 now)
{
	struct watched_thread *thread =
		target__wants(target, STREAM_WAITS) ? watched__find(task) : NULL;
	__u64 last;

	if (!thread || watched__target(thread) != target)
		return 0;
	last = thread->sampled_at;
	thread->sampled_at = now;
	return last && last < now ? now - last : 0;
}

SEC("perf_event")
int on_sample(void *context)
{
	struct wire_target *target = target__by_pid(current_pid());
	struct wire_sample *record;
	struct task_struct *task;
	__u64 now, ran_ns;

	if (!target || !target__wants(target, STREAM_SAMPLES))
		return 0;
	task = bpf_get_current_task_btf();
	now = bpf_ktime_get_ns();
	ran_ns = take_time_run(task, target, now);
	record = record__begin(target, STREAM_SAMPLES, RECORD_SAMPLE, sizeof(*record), now,
			       task->mm ? (void *)bpf_task_pt_regs(task) : NULL);
	if (!record)
		return 0;
	sample__describe(record, task, target,
			 bpf_get_stack(context, record->kernel, sizeof(record->kernel), 0));
	record->ran_ns = ran_ns;
	record__send(record, false);
	return 0;
}

/* GCSuspendEEBegin_V1(reason) and GCRestartEEBegin_V1, which another thread may raise. */
SEC("uprobe")
int on_collector(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_COLLECTOR);
	__u32 reason = argument(regs, 0);

	if (!target)
		return 0;
	if (current_probe(regs) == PROBE_RESTART_BEGIN)
		target->collector_tid = 0;
	else if (reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_GC_PREP)
		target->collector_tid = current_tid();
	return 0;
}
