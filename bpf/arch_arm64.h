/* Registers, the AAPCS64 calling convention and the top of a thread's stack. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/wire.h"

/* How the kernel's own begins. It has been so since Linux 4.14, and needs no relocation. */
struct pt_regs {
	unsigned long x[29], fp, lr, sp, ip, pstate;
	unsigned long orig_x0;
	int syscallno;
};

#define REGISTER_ARGUMENTS 8
#define USER_ADDRESS_BITS 48 /* more are used only on request */

/* Keeps clang from computing an address within a program's context, which is not allowed. */
#define REGISTER(regs, name) (*(const volatile unsigned long *)&(regs)->name)

/* The arguments that did not fit into registers. Each takes a word. */
static __always_inline const __u64 *stack_arguments(struct pt_regs *regs)
{
	return (__u64 *)(regs->sp + COOKIE_STACK_USED(bpf_get_attach_cookie(regs)));
}

/*
 * Integer argument @index, from 0, of the function that a probe is in. Floating-point arguments
 * are not counted. The bits above the argument's own width are undefined.
 */
static __always_inline __u64 argument(struct pt_regs *regs, __u32 index)
{
	__u64 value = 0;

	if (index < REGISTER_ARGUMENTS)
		return REGISTER(regs, x[index]);
	bpf_probe_read_user(&value, sizeof(value),
			    stack_arguments(regs) + (index - REGISTER_ARGUMENTS));
	return value;
}

/* At a function's `ret`. */
static __always_inline __u64 return_value(struct pt_regs *regs)
{
	return REGISTER(regs, x[0]);
}

/* What a frame pointer points to. */
struct frame_record {
	__u64 caller, return_address;
};

/* Without its signature, which differs from one depth of the stack to the next. */
static __always_inline __u64 frame_record__return_address(const struct frame_record *record)
{
	return record->return_address & ((1ULL << USER_ADDRESS_BITS) - 1);
}

static __always_inline __u64 frame_pointer(struct pt_regs *regs)
{
	return REGISTER(regs, fp);
}

/* They are in the order of their DWARF numbers. */
static __always_inline void save_registers(__u64 *out, const struct pt_regs *regs)
{
	bpf_probe_read_kernel(out, WIRE_REGISTERS * sizeof(*out), regs);
}

/*
 * Bytes from @sp to the top of the stack. glibc and musl put a thread's control block, whose end
 * TPIDR_EL0 points to, just above its stack. On any other stack the result is huge.
 */
static __always_inline __u64 stack_in_use(struct task_struct *task, __u64 sp)
{
	__u64 below_control_block = BPF_CORE_READ(task, thread.uw.tp_value) - sp;
	__u64 below_first_frame = BPF_CORE_READ(task, mm, start_stack) - sp;

	return below_control_block < below_first_frame ? below_control_block : below_first_frame;
}

/* How the kernel saves a thread for a signal handler: struct sigcontext, which ends rt_sigframe. */
struct signal_context {
	__u64 fault_address, x[29];
	struct frame_record record;
	__u64 sp, ip, pstate;
	__u8 extensions[4096] __attribute__((aligned(16)));
};

/*
 * The context of the signal for which a thread moved to the stack that ends at @top, or 0. The
 * kernel puts a copy of its frame record above it. With SVE vectors of over 512 bits, it is lower.
 */
static __always_inline __u64 find_signal_context(__u64 top)
{
	const struct frame_record *above = (struct frame_record *)(top & ~15ULL) - 1;
	const struct signal_context *context = (const struct signal_context *)above - 1;
	struct frame_record copy, saved;

	if (bpf_probe_read_user(&copy, sizeof(copy), above) ||
	    bpf_probe_read_user(&saved, sizeof(saved), &context->record))
		return 0;
	return saved.caller && saved.caller == copy.caller &&
			       saved.return_address == copy.return_address
		       ? (__u64)context
		       : 0;
}

static __always_inline void read_signal_context(struct pt_regs *regs, __u64 address)
{
	const struct signal_context *context = (void *)address;

	bpf_probe_read_user(regs, WIRE_REGISTERS * sizeof(__u64), context->x);
}

/* As they were when @task last came into the kernel. */
static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

#define FAULT_WRITE 0x40 /* in the syndrome of a page fault */

static __always_inline bool is_user_address(__u64 address)
{
	return !(address >> 55 & 1); /* the top byte may be a tag */
}

/* Whether that is how @task came into the kernel, and not by a fault or an interrupt. */
static __always_inline bool in_system_call(struct task_struct *task)
{
	return user_registers(task)->syscallno >= 0;
}

enum system_call {
	SYS_READ = 63,
	SYS_WRITE = 64,
	SYS_READV = 65,
	SYS_WRITEV = 66,
	SYS_SENDTO = 206,
	SYS_RECVFROM = 207,
	SYS_SENDMSG = 211,
	SYS_RECVMSG = 212,

	/* Those that make descriptors. */
	SYS_EVENTFD2 = 19,
	SYS_EPOLL_CREATE1 = 20,
	SYS_DUP = 23,
	SYS_FCNTL = 25,
	SYS_INOTIFY_INIT1 = 26,
	SYS_OPENAT = 56,
	SYS_PIPE2 = 59,
	SYS_TIMERFD_CREATE = 85,
	SYS_SOCKET = 198,
	SYS_SOCKETPAIR = 199,
	SYS_ACCEPT = 202,
	SYS_ACCEPT4 = 242,
	SYS_MEMFD_CREATE = 279,
	SYS_PIDFD_OPEN = 434,
	SYS_OPENAT2 = 437,

	/* arm64 never had these. */
	SYS_OPEN = 1 << 20,
	SYS_CREAT,
	SYS_PIPE,
	SYS_EPOLL_CREATE,
	SYS_INOTIFY_INIT,
};

static __always_inline enum system_call system_call_number(struct pt_regs *regs)
{
	return *(const volatile int *)&regs->syscallno;
}

/* Where pipe() or socketpair() puts its two descriptors. The result has replaced x0 by now. */
static __always_inline __u64 pair_address(struct pt_regs *regs)
{
	return system_call_number(regs) == SYS_SOCKETPAIR ? REGISTER(regs, x[3])
							  : REGISTER(regs, orig_x0);
}

/* clone() makes no frame, so these are the registers as they will be once it has returned. */
static __always_inline void registers_of_clone_caller(struct pt_regs *out, struct task_struct *task)
{
	bpf_probe_read_kernel(out, sizeof(*out), user_registers(task));
	out->ip = out->lr;
}
