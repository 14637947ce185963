/* Which traced process, and which thread of it, a program is running for. */
#pragma once

#ifdef ARCH_ARM64
#include "bpf/arch_arm64.h"
#else
#include "bpf/arch_x86_64.h"
#endif

#define PID_NAMESPACE_DEPTH 8
#define JIT_NESTING 4

struct jit_start {
	__u64 method_id, began;
	__u32 il_size;
};

/* What a thread has begun and not yet ended. */
struct thread_state {
	struct wire_suspension suspension;
	struct jit_start compiling[JIT_NESTING];
	__u32 compiles;
	__u64 last_throw;
	struct wire_fault last_fault;
	__u64 lock_began, lock_id, lock_owner;
};

/* Defined in shared.bpf.c. */
extern const volatile struct wire_config config;
extern struct wire_control control;
extern struct wire_target targets[TARGET_LIMIT];

/* Weak, so that linking makes one map of the definitions in all files. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2 * TARGET_LIMIT);
	__type(key, __u32);   /* pid */
	__type(value, __u32); /* index into targets, or NOT_A_TARGET */
} slots __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} threads __weak SEC(".maps");

/* The first @count arguments, more than the registers hold, with one read of the stack. */
static __always_inline void read_arguments(struct pt_regs *regs, __u64 *out, __u32 count)
{
#pragma unroll
	for (__u32 i = 0; i < REGISTER_ARGUMENTS; i++)
		out[i] = argument(regs, i);
	bpf_probe_read_user(out + REGISTER_ARGUMENTS, (count - REGISTER_ARGUMENTS) * sizeof(*out),
			    stack_arguments(regs));
}

static __always_inline struct upid *pid__number(struct pid *pid, __u32 level)
{
	void *first = __builtin_preserve_access_index(&pid->numbers[0]);

	return first + level * bpf_core_type_size(struct upid);
}

static __attribute__((noinline, unused)) __u32 pid__in_own_namespace(struct pid *pid)
{
	__u32 deepest = BPF_CORE_READ(pid, level);

	for (__u32 level = 1; level <= deepest && level <= PID_NAMESPACE_DEPTH; level++) {
		struct upid *number = pid__number(pid, level);

		if (BPF_CORE_READ(number, ns, ns.inum) == config.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline __u32 tid_in_own_namespace(struct task_struct *task)
{
	return pid__in_own_namespace(BPF_CORE_READ(task, thread_pid));
}

/* As clrbpf sees them; 0 for a task outside its PID namespace. */

static __always_inline __u32 pid__visible(struct pid *pid)
{
	return config.pid_namespace ? pid__in_own_namespace(pid)
				    : (__u32)BPF_CORE_READ(pid__number(pid, 0), nr);
}

static __always_inline __u32 task__tid(struct task_struct *task)
{
	return config.pid_namespace ? tid_in_own_namespace(task) : BPF_CORE_READ(task, pid);
}

static __always_inline __u32 task__pid(struct task_struct *task)
{
	if (config.pid_namespace)
		return tid_in_own_namespace(BPF_CORE_READ(task, group_leader));
	return BPF_CORE_READ(task, tgid);
}

static __always_inline __u32 current_tid(void)
{
	if (config.pid_namespace)
		return task__tid((void *)bpf_get_current_task());
	return (__u32)bpf_get_current_pid_tgid();
}

static __always_inline __u32 current_pid(void)
{
	if (config.pid_namespace)
		return task__pid((void *)bpf_get_current_task());
	return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline struct wire_target *target__by_pid(__u32 pid)
{
	__u32 *found = bpf_map_lookup_elem(&slots, &pid);
	__u64 slot = found ? *found : NOT_A_TARGET;

	return slot < TARGET_LIMIT ? &targets[slot] : NULL;
}

static __always_inline bool target__wants(const struct wire_target *target, enum stream stream)
{
	return (target->streams & 1 << stream) && !(target->flags & TARGET_MUTED);
}

static __always_inline struct wire_target *current_target(enum stream stream)
{
	struct wire_target *target = target__by_pid(current_pid());

	return target && target__wants(target, stream) ? target : NULL;
}

/*
 * The process that a uprobe was attached for, if that is who hit it. A vfork child shares its
 * parent's breakpoints, and a link outlives an exec.
 */
static __always_inline struct wire_target *target__of_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	struct wire_target *target = &targets[COOKIE_SLOT(cookie)];

	if (target->serial != COOKIE_SERIAL(cookie) || target->ended ||
	    target->pid != current_pid())
		return NULL;
	return target;
}

/* The same, if @stream is wanted of it. */
static __always_inline struct wire_target *target__at_probe(struct pt_regs *regs,
							    enum stream stream)
{
	struct wire_target *target = target__of_probe(regs);

	return target && target__wants(target, stream) ? target : NULL;
}

static __always_inline enum probe current_probe(struct pt_regs *regs)
{
	return COOKIE_PROBE(bpf_get_attach_cookie(regs));
}

static __always_inline struct thread_state *current_thread(void)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

#define count(counter, amount) ((void)__sync_fetch_and_add(&(counter), (amount)))
