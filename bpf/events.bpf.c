/* Any event of the runtime, copied as user space's table of shapes says. */
#include "bpf/record.h"

#define POINTED_SIZE (POINTED_UNITS * sizeof(__u16))

struct wire_shape shapes[SHAPE_LIMIT];
__u32 thread_exit_shape; /* 0 unless that event is wanted */

static __always_inline void send_event(struct pt_regs *regs, struct wire_target *target,
				       __u64 index, __u32 room_for)
{
	const struct wire_shape *shape = &shapes[index];
	__u64 now = bpf_ktime_get_ns();
	struct wire_runtime_event *record =
		record__begin(target, STREAM_RUNTIME, RECORD_RUNTIME_EVENT,
			      sizeof(*record) + room_for * POINTED_SIZE, now,
			      stream__stack(target, STREAM_RUNTIME,
					    stream__rank(target, STREAM_RUNTIME, now), regs));

	if (!record)
		return;
	record->shape = index;
	read_arguments(regs, record->arguments, SHAPE_ARGUMENTS);

	for (__u32 i = 0; i < room_for && i < shape->pointers; i++) {
		__u64 at = shape->pointer_at[i];

		barrier_var(at);
		if (at < SHAPE_ARGUMENTS)
			read_utf16((void *)(record + 1) + i * POINTED_SIZE, POINTED_SIZE,
				   record->arguments[at]);
	}
	record__send(record, false);
}

/* Raised just after the point at which the runtime would set its own switches. */
static __always_inline void started(struct pt_regs *regs)
{
	struct wire_target *target = target__of_probe(regs);

	if (!target)
		return;
	target->runtime_started = true;
	lifecycle__send(LIFECYCLE_PROGRESS, target->pid, 0,
			(target->flags & TARGET_HOLD) && target->pid == control.child_pid);
}

SEC("uprobe")
int on_runtime_event(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_RUNTIME);
	__u64 index = current_probe(regs);

	barrier_var(index);
	if (index == PROBE_RUNTIME_STARTED)
		started(regs);
	if (!target || index >= SHAPE_LIMIT)
		return 0;
	if (shapes[index].pointers)
		send_event(regs, target, index, SHAPE_POINTERS);
	else
		send_event(regs, target, index, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int on_thread_exit(__u64 *arguments)
{
	struct wire_target *target = thread_exit_shape ? target__by_pid(current_pid()) : NULL;
	/* Read as a plain number: Linux 6.1 allows no variable offset from a typed pointer. */
	struct pid *pid = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), thread_pid);
	struct upid *innermost;
	struct wire_runtime_event *record;

	if (!target || !target__wants(target, STREAM_RUNTIME))
		return 0;
	record = record__begin(target, STREAM_RUNTIME, RECORD_RUNTIME_EVENT, sizeof(*record),
			       bpf_ktime_get_ns(), NULL);
	if (!record)
		return 0;
	record->shape = thread_exit_shape;
	/* As in the runtime's own events: the id within the process's PID namespace. */
	innermost = pid__number(pid, BPF_CORE_READ(pid, level));
	record->arguments[0] = BPF_CORE_READ(innermost, nr);
	record__send(record, false);
	return 0;
}
