/*
 * What the threads of a paused process do: run, wait for a CPU, fault or sleep. These probes are on
 * the kernel's hottest paths, so outside a pause each is one load and a return.
 */
#include "bpf/pauses.h"

#define TASK_STOPPED_OR_TRACED 0xc
/* The runtime interrupts threads with the C library's SIGRTMIN: glibc's, or musl's. */
#define IS_SUSPEND_SIGNAL(signal) ((signal) == 34 || (signal) == 35)

__u32 open_pauses;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64); /* when the fault that this CPU is handling for a GC began */
} fault_began SEC(".maps");

/* By CPU: the pid of a paused process that has had to wait for it. */
__u32 awaited_by[PAUSE_CPU_LIMIT];

static __always_inline struct wire_target *paused(__u32 pid)
{
	struct wire_target *target = target__by_pid(pid);

	return target && target->anatomy.began && target->anatomy.is_followed ? target : NULL;
}

static __always_inline bool does_gc_work(const struct wire_target *target, struct task_struct *task)
{
	const union {
		char text[COMM_SIZE];
		__u64 start;
	} server = { ".NET Ser" }, background = { ".NET BGC" };
	__u64 start = 0;

	if ((__u32)task->pid == target->anatomy.suspender)
		return true;
	bpf_core_read(&start, sizeof(start), &task->comm);
	return start == server.start || start == background.start;
}

/* Any thread can hold up a suspension. After that, only the GC's own threads matter. */
static __always_inline struct wire_target *followed(struct task_struct *task)
{
	struct wire_target *target = paused(task__pid(task));

	return target && (!target->anatomy.suspended || does_gc_work(target, task)) ? target : NULL;
}

/* @holder has @cpu from now on. */
static __always_inline struct wire_step *step__begin(struct wire_target *target,
						     enum step_kind kind, __u32 cpu,
						     struct task_struct *holder,
						     const struct pt_regs *regs)
{
	struct wire_step *step = NULL;

	if (__sync_fetch_and_add(&target->anatomy.steps, 1) < PAUSE_STEP_LIMIT)
		step = record__begin(target, STREAM_PAUSES, RECORD_PAUSE_STEP, sizeof(*step),
				     bpf_ktime_get_ns(), regs);
	if (!step) {
		target->anatomy.incomplete = true;
		return NULL;
	}
	step->kind = kind;
	step->cpu = cpu;
	step->does_gc_work = step->throttled = false;
	step->throttle_clock = step->holder = 0;
	if (holder) {
		step->holder = task__pid(holder);
		BPF_CORE_READ_INTO(&step->holder_name, holder, group_leader, comm);
	}
	return step;
}

static __always_inline void send_step(struct wire_target *target, enum step_kind kind,
				      struct task_struct *task, __u64 cpu,
				      struct task_struct *holder)
{
	struct wire_step *step = step__begin(target, kind, cpu, holder, NULL);

	if (!step)
		return;
	step->header.tid = task__tid(task);
	step->does_gc_work = does_gc_work(target, task);
	if (bpf_core_field_exists(((struct cfs_rq *)0)->throttle_count)) {
		struct cfs_rq *queue = BPF_CORE_READ(task, se.cfs_rq);

		step->throttled = BPF_CORE_READ(queue, throttle_count) > 0;
		step->throttle_clock = throttle_clock(queue);
	}
	record__send(step, false);
	if (kind == STEP_PREEMPTED || kind == STEP_WOKEN)
		awaited_by[cpu % PAUSE_CPU_LIMIT] = target->pid;
}

/* Ends the part of a fault that ran on this CPU, and counts it for @target unless that is NULL. */
static __always_inline void end_fault(struct wire_target *target, struct task_struct *task)
{
	__u64 *began = bpf_map_lookup_elem(&fault_began, &(__u32){ 0 });

	if (!began || !*began)
		return;
	if (target && *began > target->anatomy.began && !in_system_call(task))
		count(target->anatomy.fault_cpu_ns, bpf_ktime_get_ns() - *began);
	*began = 0;
}

static __always_inline enum step_kind why_it_left(struct task_struct *task, bool preempted)
{
	if (preempted || !task->__state)
		return STEP_PREEMPTED;
	if (task->__state & TASK_STOPPED_OR_TRACED)
		return STEP_STOPPED;
	return in_system_call(task) ? STEP_SLEEPS : STEP_FAULTS;
}

SEC("tp_btf/sched_switch")
int on_pause_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct wire_target *leaving, *coming, *waiting;
	struct wire_step *step;
	__u64 cpu;

	if (!open_pauses)
		return 0;
	cpu = bpf_get_smp_processor_id();
	leaving = followed(previous);
	coming = followed(next);
	end_fault(NULL, previous);
	if (leaving)
		send_step(leaving, why_it_left(previous, arguments[0]), previous, cpu, next);
	if (coming)
		send_step(coming, STEP_RUNS, next, cpu, next);

	waiting = paused(awaited_by[cpu % PAUSE_CPU_LIMIT]);
	if (!waiting)
		awaited_by[cpu % PAUSE_CPU_LIMIT] = 0;
	/* Busy neighbours must not use up the steps that the process's own threads need. */
	if (!waiting || (leaving && leaving->pid == waiting->pid) ||
	    (coming && coming->pid == waiting->pid) || previous->tgid == next->tgid ||
	    waiting->anatomy.steps > PAUSE_STEP_LIMIT / 2)
		return 0;
	step = step__begin(waiting, STEP_CPU_CHANGES_HANDS, cpu, next, NULL);
	if (step)
		record__send(step, false);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int on_pause_wakeup(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct wire_target *target = open_pauses ? followed(task) : NULL;
	struct rq *queue = NULL;

	if (!target)
		return 0;
	if (bpf_core_field_exists(task->se.cfs_rq))
		queue = BPF_CORE_READ(task, se.cfs_rq, rq);
	send_step(target, STEP_WOKEN, task, BPF_CORE_READ(queue, cpu), BPF_CORE_READ(queue, curr));
	return 0;
}

/* The runtime signals each thread that has not stopped, again and again until it has. */
SEC("tp_btf/signal_deliver")
int on_pause_signal(__u64 *arguments)
{
	struct wire_target *target = open_pauses ? paused(current_pid()) : NULL;
	struct pt_regs *regs = NULL;
	struct wire_step *step;
	__u64 waited_ns;

	if (!target || target->anatomy.suspended || !IS_SUSPEND_SIGNAL((__u32)arguments[0]))
		return 0;
	/* A stack when the suspension turns slow, and another each time that it has doubled. */
	waited_ns = bpf_ktime_get_ns() - target->anatomy.began;
	if (waited_ns > SLOW_SUSPENSION_NS &&
	    waited_ns > 2 * target->anatomy.stack_taken_after_ns) {
		target->anatomy.stack_taken_after_ns = waited_ns;
		regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	}
	step = step__begin(target, STEP_SIGNALLED, bpf_get_smp_processor_id(), NULL, regs);
	if (step)
		record__send(step, false);
	return 0;
}

SEC("raw_tp/page_fault_user")
int on_pause_fault(void *context)
{
	struct wire_target *target = open_pauses ? followed(bpf_get_current_task_btf()) : NULL;
	__u64 *began = target ? bpf_map_lookup_elem(&fault_began, &(__u32){ 0 }) : NULL;

	if (began && target->anatomy.suspended)
		*began = bpf_ktime_get_ns();
	return 0;
}

/* No tracepoint marks the end of a fault. This one comes once the new page is ready. */
SEC("raw_tp/rss_stat")
int on_pause_page(void *context)
{
	if (open_pauses)
		end_fault(paused(current_pid()), bpf_get_current_task_btf());
	return 0;
}
