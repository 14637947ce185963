/* Registers, the System V calling convention and the top of a thread's stack. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/wire.h"

/* Part of the kernel's ABI, so it needs no relocation. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};

#define REGISTER_ARGUMENTS 6

/* Keeps clang from computing an address within a program's context, which is not allowed. */
#define REGISTER(regs, name) (*(const volatile unsigned long *)&(regs)->name)

/* The arguments that did not fit into registers, which lie above the return address. */
static __always_inline const __u64 *stack_arguments(struct pt_regs *regs)
{
	return (__u64 *)(regs->sp + COOKIE_STACK_USED(bpf_get_attach_cookie(regs))) + 1;
}

/*
 * Integer argument @index, from 0, of the function that a probe is in. Floating-point arguments
 * are not counted. The bits above the argument's own width are undefined.
 */
static __always_inline __u64 argument(struct pt_regs *regs, __u32 index)
{
	__u64 value = 0;

	switch (index) {
	case 0:
		return REGISTER(regs, di);
	case 1:
		return REGISTER(regs, si);
	case 2:
		return REGISTER(regs, dx);
	case 3:
		return REGISTER(regs, cx);
	case 4:
		return REGISTER(regs, r8);
	case 5:
		return REGISTER(regs, r9);
	default:
		bpf_probe_read_user(&value, sizeof(value),
				    stack_arguments(regs) + (index - REGISTER_ARGUMENTS));
		return value;
	}
}

/* At a function's `ret`. */
static __always_inline __u64 return_value(struct pt_regs *regs)
{
	return REGISTER(regs, ax);
}

/* What a frame pointer points to. */
struct frame_record {
	__u64 caller, return_address;
};

static __always_inline __u64 frame_record__return_address(const struct frame_record *record)
{
	return record->return_address;
}

static __always_inline __u64 frame_pointer(struct pt_regs *regs)
{
	return REGISTER(regs, bp);
}

static __always_inline void save_registers(__u64 *out, const struct pt_regs *regs)
{
	out[0] = regs->ax;
	out[1] = regs->dx;
	out[2] = regs->cx;
	out[3] = regs->bx;
	out[4] = regs->si;
	out[5] = regs->di;
	out[6] = regs->bp;
	out[7] = regs->sp;
	out[8] = regs->r8;
	out[9] = regs->r9;
	out[10] = regs->r10;
	out[11] = regs->r11;
	out[12] = regs->r12;
	out[13] = regs->r13;
	out[14] = regs->r14;
	out[15] = regs->r15;
	out[16] = regs->ip;
}

/*
 * Bytes from @sp to the top of the stack. glibc and musl put a thread's control block, which fs
 * points to, just above its stack. On any other stack the result is huge.
 */
static __always_inline __u64 stack_in_use(struct task_struct *task, __u64 sp)
{
	__u64 below_control_block = BPF_CORE_READ(task, thread.fsbase) - sp;
	__u64 below_first_frame = BPF_CORE_READ(task, mm, start_stack) - sp;

	return below_control_block < below_first_frame ? below_control_block : below_first_frame;
}

/* How the kernel saves a thread for a signal handler: struct sigcontext, within rt_sigframe. */
struct signal_context {
	__u64 r8, r9, r10, r11, r12, r13, r14, r15, di, si, bp, bx, dx, ax, cx, sp, ip;
};

#define FPU_STATE_ALIGNMENT 64
#define FPU_STATE_SIZE_LIMIT 12288
/* How far below the state of the FPU these lie. */
#define SIGNAL_CONTEXT_DEPTH 408
#define FPU_POINTER_DEPTH 224

/*
 * The context of the signal for which a thread moved to the stack that ends at @top, or 0. The
 * FPU's state comes first, with a size that depends on the processor, and the context points to it.
 */
static __always_inline __u64 find_signal_context(__u64 top)
{
	__u64 state = top & ~(FPU_STATE_ALIGNMENT - 1ULL), pointer;

	for (int i = 0; i < FPU_STATE_SIZE_LIMIT / FPU_STATE_ALIGNMENT; i++) {
		state -= FPU_STATE_ALIGNMENT;
		bpf_probe_read_user(&pointer, sizeof(pointer), (void *)(state - FPU_POINTER_DEPTH));
		if (pointer == state)
			return state - SIGNAL_CONTEXT_DEPTH;
	}
	return 0;
}

/* Fills in those of @regs that unwinding needs. */
static __always_inline void read_signal_context(struct pt_regs *regs, __u64 address)
{
	const struct signal_context *context = (void *)address;

	bpf_probe_read_user(&regs->bp, sizeof(regs->bp), &context->bp);
	bpf_probe_read_user(&regs->bx, sizeof(regs->bx), &context->bx);
	bpf_probe_read_user(&regs->sp, sizeof(regs->sp), &context->sp);
	bpf_probe_read_user(&regs->ip, sizeof(regs->ip), &context->ip);
}

/* As they were when @task last came into the kernel. */
static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

#define FAULT_WRITE 0x2 /* in the error code of a page fault */

static __always_inline bool is_user_address(__u64 address)
{
	return (__s64)address >= 0;
}

/* Whether that is how @task came into the kernel, and not by a fault or an interrupt. */
static __always_inline bool in_system_call(struct task_struct *task)
{
	return (long)user_registers(task)->orig_ax >= 0;
}

enum system_call {
	SYS_READ = 0,
	SYS_WRITE = 1,
	SYS_READV = 19,
	SYS_WRITEV = 20,
	SYS_SENDTO = 44,
	SYS_RECVFROM = 45,
	SYS_SENDMSG = 46,
	SYS_RECVMSG = 47,

	/* Those that make descriptors. */
	SYS_OPEN = 2,
	SYS_PIPE = 22,
	SYS_DUP = 32,
	SYS_SOCKET = 41,
	SYS_ACCEPT = 43,
	SYS_SOCKETPAIR = 53,
	SYS_FCNTL = 72,
	SYS_CREAT = 85,
	SYS_EPOLL_CREATE = 213,
	SYS_INOTIFY_INIT = 253,
	SYS_OPENAT = 257,
	SYS_TIMERFD_CREATE = 283,
	SYS_ACCEPT4 = 288,
	SYS_EVENTFD2 = 290,
	SYS_EPOLL_CREATE1 = 291,
	SYS_PIPE2 = 293,
	SYS_INOTIFY_INIT1 = 294,
	SYS_MEMFD_CREATE = 319,
	SYS_PIDFD_OPEN = 434,
	SYS_OPENAT2 = 437,
};

static __always_inline enum system_call system_call_number(struct pt_regs *regs)
{
	return REGISTER(regs, orig_ax);
}

/* Where pipe() or socketpair() puts its two descriptors. */
static __always_inline __u64 pair_address(struct pt_regs *regs)
{
	return system_call_number(regs) == SYS_SOCKETPAIR ? REGISTER(regs, r10)
							  : REGISTER(regs, di);
}

/*
 * libc has no unwind table for the system call in clone(), where it would be wrong for the child.
 * It has pushed nothing by then, so these are the registers as they will be once it has returned.
 */
static __always_inline void registers_of_clone_caller(struct pt_regs *out, struct task_struct *task)
{
	bpf_probe_read_kernel(out, sizeof(*out), user_registers(task));
	bpf_probe_read_user(&out->ip, sizeof(out->ip), (void *)out->sp);
	out->sp += sizeof(out->ip);
}
