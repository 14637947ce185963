/* The few kernel types that are used. libbpf fixes the offsets at load, so no vmlinux.h is needed.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define CLONE_THREAD 0x10000
#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030
#define SIGILL 4
#define SIGABRT 6
#define SIGBUS 7
#define SIGFPE 8
#define SIGKILL 9
#define SIGSEGV 11
#define SIGSTOP 19

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	unsigned long exec_vm;
	unsigned long start_stack;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
	int group_exit_code;
};

struct sigaction {
	void *sa_handler;
};

struct k_sigaction {
	struct sigaction sa;
};

struct sighand_struct {
	struct k_sigaction action[64];
};

struct thread_struct {
	unsigned long fsbase; /* x86-64 */
	struct {
		unsigned long tp_value;
	} uw; /* arm64 */
};

struct rq {
	struct task_struct *curr;
	int cpu;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_pelt_time; /* from Linux 5.19 on */
	__u64 throttled_clock_self_time; /* from 6.6 on */
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
	__u64 sum_exec_runtime;
};

struct sched_info {
	__u64 run_delay;
};

struct task_struct {
	int pid;
	int tgid;
	int exit_code;
	__u64 self_exec_id;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct mm_struct *mm;
	struct signal_struct *signal;
	struct sighand_struct *sighand;
	struct thread_struct thread;
	unsigned int __state; // NOLINT(bugprone-reserved-identifier)
	int on_cpu;
	unsigned long nvcsw, nivcsw;
	unsigned long min_flt, maj_flt;
	struct sched_info sched_info; /* with CONFIG_SCHED_INFO */
	unsigned long sas_ss_sp, sas_ss_size;
	struct sched_entity se;
	char comm[16];
};

struct bpf_iter__task {
	struct task_struct *task;
};

union __sifields { // NOLINT(bugprone-reserved-identifier)
	struct {
		void *_addr;
	} _sigfault;
};

struct kernel_siginfo {
	int si_code;
	union __sifields _sifields;
};

#pragma clang attribute pop
