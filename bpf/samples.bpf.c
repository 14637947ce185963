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

/* Global, so that the verifier checks what follows the loop once. */
__attribute__((noinline)) __u64 signal_context_below(__u64 top)
{
	return find_signal_context(top);
}

/*
 * The runtime begins to handle a fault on a stack of its own, which says nothing of who caused it.
 * So a thread that is there is taken as it was at the signal. Returns whether it is.
 */
static __always_inline bool take_interrupted(struct task_struct *task, struct pt_regs *regs)
{
	__u64 context;

	if (user_registers(task)->sp - task->sas_ss_sp >= task->sas_ss_size)
		return false;
	context = signal_context_below(task->sas_ss_sp + task->sas_ss_size);
	if (context)
		read_signal_context(regs, context);
	return context;
}

SEC("perf_event")
int on_sample(void *context)
{
	struct wire_target *target = target__by_pid(current_pid());
	struct wire_sample *record;
	struct pt_regs regs = { 0 };
	struct task_struct *task;
	__u64 now, ran_ns;
	bool in_handler;

	if (!target || !target__wants(target, STREAM_SAMPLES))
		return 0;
	task = bpf_get_current_task_btf();
	now = bpf_ktime_get_ns();
	ran_ns = take_time_run(task, target, now);
	in_handler = take_interrupted(task, &regs);
	if (!in_handler)
		bpf_probe_read_kernel(&regs, sizeof(regs), user_registers(task));
	record = record__begin(target, STREAM_SAMPLES, RECORD_SAMPLE, sizeof(*record), now,
			       task->mm ? &regs : NULL);
	if (!record)
		return 0;
	sample__describe(record, task, target,
			 bpf_get_stack(context, record->kernel, sizeof(record->kernel), 0));
	record->ran_ns = ran_ns;
	record->in_handler = in_handler;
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
