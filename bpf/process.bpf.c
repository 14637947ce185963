/* Processes that come and go, and what ends them. */
#include "bpf/pauses.h"

#define SIGNAL_BIT(number) (1ULL << (number))
/* HUP, INT, QUIT, ILL, ABRT, BUS, FPE, KILL, SEGV and TERM. */
#define ENDING_SIGNALS 0x8bdeULL
#define SENT_BY_KERNEL 1 /* SEND_SIG_PRIV, in place of a pointer */

struct code_seen {
	__u64 exec_id, pages;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct code_seen);
} code_seen SEC(".maps");

/*
 * Every runtime starts a thread after its library's constructors and before any managed code. So
 * a process is worth a look only when it starts a thread with other code mapped than last time.
 */
SEC("tp_btf/task_newtask")
int on_new_task(__u64 *arguments)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct code_seen *seen;
	__u32 pid;

	if (!(arguments[1] & CLONE_THREAD) || !current->mm)
		return 0;
	pid = current_pid();
	if (!pid || bpf_map_lookup_elem(&slots, &pid))
		return 0;

	seen = bpf_task_storage_get(&code_seen, current->group_leader, NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (seen) {
		if (seen->exec_id == current->self_exec_id && seen->pages == current->mm->exec_vm)
			return 0;
		seen->exec_id = current->self_exec_id;
		seen->pages = current->mm->exec_vm;
	}
	lifecycle__send(LIFECYCLE_NEW_CODE, pid, 0, pid == control.child_pid);
	return 0;
}

/* The runtime names its finalizer thread when it has started, just before any managed code. */
SEC("tp_btf/task_rename")
int on_rename(__u64 *arguments)
{
	struct wire_target *target = target__by_pid(current_pid());

	if (target && (target->flags & TARGET_HOLD) && target->pid == control.child_pid)
		lifecycle__send(LIFECYCLE_PROGRESS, target->pid, 0, true);
	return 0;
}

static __always_inline void end_process(enum lifecycle_type type, __u32 wait_status)
{
	__u32 pid = current_pid();
	struct wire_target *target = target__by_pid(pid);

	/* Two threads can both be last; one of them removes the entry. */
	if (bpf_map_delete_elem(&slots, &pid))
		return;
	if (target) {
		target->ended = true;
		pause__close(target);
	}
	lifecycle__send(type, pid, wait_status, false);
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	end_process(LIFECYCLE_EXEC, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];

	if (task->signal->live.counter == 0)
		end_process(LIFECYCLE_EXIT, task->signal->group_exit_code);
	return 0;
}

SEC("tp_btf/signal_generate")
int on_signal(__u64 *arguments)
{
	struct kernel_siginfo *info = (void *)arguments[1];
	__u32 signal = arguments[0], sender;
	struct wire_target *target;

	if (signal >= 32 || !(ENDING_SIGNALS & SIGNAL_BIT(signal)))
		return 0;
	target = target__by_pid(task__pid((void *)arguments[2]));
	sender = current_pid();
	/* A positive code marks a fault or a terminal's doing: whoever is running did not send it.
	 */
	if (!target || sender == target->pid || arguments[1] == SENT_BY_KERNEL ||
	    BPF_CORE_READ(info, si_code) > 0)
		return 0;
	target->sender = sender;
	target->sender_signal = signal;
	bpf_get_current_comm(target->sender_name, sizeof(target->sender_name));
	return 0;
}

/* Its argument is a task from Linux 6.9 on, and a pid of the host's namespace before. */
SEC("raw_tp/mark_victim")
int on_oom_kill(struct bpf_raw_tracepoint_args *context)
{
	__u64 victim = context->args[0];
	struct wire_target *target;

	if (victim >> 32)
		target = target__by_pid(task__pid((void *)victim));
	else
		target = config.pid_namespace ? NULL : target__by_pid(victim);
	if (target)
		target->oom_killed = true;
	return 0;
}
