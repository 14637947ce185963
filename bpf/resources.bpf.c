/* The making of what can pile up: descriptors, threads and assemblies. User space sees them end. */
#include "bpf/record.h"

/* Past this many in a second, the chance of a stack falls as their number rises. */
#define CERTAIN_STACKS 32

/* Returns how many the record stands for, or 0 if it is to go without a stack. */
static __always_inline __u32 weigh(struct wire_target *target, enum stream stream, __u64 now)
{
	__u32 rank = stream__rank(target, stream, now), weight = 1 + rank / CERTAIN_STACKS;

	if (!control.stacks_per_second || bpf_get_prandom_u32() % weight)
		return 0;
	return weight;
}

static __always_inline void send_made(struct wire_target *target, const struct pt_regs *regs,
				      enum wire_resource_kind kind, int first, int second)
{
	__u64 now = bpf_ktime_get_ns();
	__u32 weight = weigh(target, STREAM_RESOURCES, now);
	struct wire_resource *record = record__begin(target, STREAM_RESOURCES, RECORD_RESOURCE,
						     sizeof(*record), now, weight ? regs : NULL);

	if (!record)
		return;
	record->kind = kind;
	record->weight = weight;
	record->ids[0] = first;
	record->ids[1] = second;
	record__send(record, false);
}

static __always_inline enum wire_resource_kind made_by(enum system_call call, struct pt_regs *regs)
{
	switch (call) {
	case SYS_OPEN:
	case SYS_CREAT:
	case SYS_OPENAT:
	case SYS_OPENAT2:
	case SYS_MEMFD_CREATE:
		return WIRE_FILE;
	case SYS_SOCKET:
	case SYS_SOCKETPAIR:
		return WIRE_SOCKET;
	case SYS_ACCEPT:
	case SYS_ACCEPT4:
		return WIRE_ACCEPTED_SOCKET;
	case SYS_PIPE:
	case SYS_PIPE2:
		return WIRE_PIPE;
	case SYS_INOTIFY_INIT:
	case SYS_INOTIFY_INIT1:
		return WIRE_INOTIFY;
	case SYS_FCNTL:
		return (int)argument(regs, 1) == F_DUPFD ||
				       (int)argument(regs, 1) == F_DUPFD_CLOEXEC
			       ? WIRE_OTHER_DESCRIPTOR
			       : WIRE_NO_RESOURCE;
	case SYS_DUP:
	case SYS_EPOLL_CREATE:
	case SYS_EPOLL_CREATE1:
	case SYS_EVENTFD2:
	case SYS_TIMERFD_CREATE:
	case SYS_PIDFD_OPEN:
		return WIRE_OTHER_DESCRIPTOR;
	default:
		return WIRE_NO_RESOURCE;
	}
}

/* (registers, result) */
SEC("tp_btf/sys_exit")
int on_new_descriptor(__u64 *arguments)
{
	struct pt_regs *regs = (void *)arguments[0];
	enum system_call call = system_call_number(regs);
	enum wire_resource_kind kind = made_by(call, regs);
	int fds[2] = { (int)arguments[1], -1 };
	struct wire_target *target;

	if (kind == WIRE_NO_RESOURCE || fds[0] < 0 || !(target = current_target(STREAM_RESOURCES)))
		return 0;
	if ((kind == WIRE_PIPE || call == SYS_SOCKETPAIR) &&
	    bpf_probe_read_user(fds, sizeof(fds), (void *)pair_address(regs)))
		return 0;
	send_made(target, regs, kind, fds[0], fds[1]);
	return 0;
}

/* (new task, flags) */
SEC("tp_btf/task_newtask")
int on_new_thread(__u64 *arguments)
{
	struct wire_target *target =
		arguments[1] & CLONE_THREAD ? current_target(STREAM_RESOURCES) : NULL;
	struct pt_regs regs;

	if (!target)
		return 0;
	registers_of_clone_caller(&regs, bpf_get_current_task_btf());
	send_made(target, &regs, WIRE_THREAD, task__tid((void *)arguments[0]), -1);
	return 0;
}

/* AssemblyLoad_V1(id, domain, binding, flags, name, instance) */
SEC("uprobe")
int on_assembly_load(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_ASSEMBLIES);
	__u64 now = bpf_ktime_get_ns();
	struct wire_assembly *record;
	__u32 weight;

	if (!target || !(weight = weigh(target, STREAM_ASSEMBLIES, now)))
		return 0;
	record = record__begin(target, STREAM_ASSEMBLIES, RECORD_ASSEMBLY, sizeof(*record), now,
			       regs);
	if (!record)
		return 0;
	record->weight = weight;
	record->flags = argument(regs, 3);
	read_utf16(record->name, sizeof(record->name), argument(regs, 4));
	record__send(record, false);
	return 0;
}
