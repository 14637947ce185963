#include "user/capture/call_budget.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "user/capture/breakpoint.h"
#include "user/proc/procfs.h"

#define TRIAL_ROUNDS 8
#define TRIAL_HITS 25
#define WATCH_INTERVAL_US 2000
/* A run starts with one second's allowance, and can save up no more than this. */
#define SAVINGS_NS (5 * NS_PER_SEC)
/* Of one second's allowance. The last part covers the time that the watcher takes to act. */
#define TIGHT_BELOW 0.4
#define SPENT_BELOW 0.15

enum budget_state call_budget__update(struct call_budget *budget, uint64_t hits, int64_t now)
{
	double allowance = budget->share * NS_PER_SEC;
	int64_t earning_ns;

	if (!budget->began_ns) {
		budget->began_ns = budget->checked_ns = now;
		budget->credit_ns = (int64_t)allowance;
		budget->hits = hits;
	}
	earning_ns = now - MAX(budget->checked_ns, budget->began_ns + NS_PER_SEC);
	budget->credit_ns += (int64_t)(budget->share * (double)MAX(earning_ns, 0));
	budget->credit_ns = MIN(budget->credit_ns, (int64_t)(budget->share * SAVINGS_NS));
	budget->credit_ns -= (int64_t)(hits - budget->hits) * budget->hit_ns;
	budget->checked_ns = now;
	budget->hits = hits;

	if ((double)budget->credit_ns < SPENT_BELOW * allowance)
		return BUDGET_SPENT;
	return (double)budget->credit_ns < TIGHT_BELOW * allowance ? BUDGET_TIGHT : BUDGET_AMPLE;
}

static __attribute__((noinline)) void trial_target(void)
{
	__asm__ volatile("");
}

/* A hit costs about a microsecond on bare metal, and ten or more in a virtual machine. */
static int64_t time_hits(volatile struct wire_control *control)
{
	void (*volatile call)(void) = trial_target;
	int64_t best = INT64_MAX;

	for (int round = 0; round < TRIAL_ROUNDS; round++) {
		int64_t began = clock__monotonic(), took;

		for (int i = 0; i < TRIAL_HITS; i++)
			call();
		took = clock__monotonic() - began;
		best = MIN(best, took);
	}
	if (control->breakpoint_hits != (uint64_t)TRIAL_ROUNDS * TRIAL_HITS)
		return -ENOTSUP;
	/* Real hits cost more: they write a record, and find the caches cold. */
	return best / TRIAL_HITS * 5 / 4 + NS_PER_US;
}

struct parent {
	int pid_fd, proc_fd;
};

static bool disable_event(void *context, pid_t number)
{
	const struct parent *parent = context;
	char name[24], kind[32] = "";
	int fd = -1;

	snprintf(name, sizeof(name), "fd/%d", number);
	if (readlinkat(parent->proc_fd, name, kind, sizeof(kind) - 1) > 0 &&
	    text__equal(kind, "anon_inode:[perf_event]"))
		fd = (int)syscall(SYS_pidfd_getfd, parent->pid_fd, number, 0);
	if (fd >= 0)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	close_fd(&fd);
	return true;
}

/* @control is in a shared mapping. */
static _Noreturn void watch(struct call_budget *budget, pid_t pid,
			    volatile struct wire_control *control)
{
	struct parent parent;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "clrbpf-budget");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setpriority(PRIO_PROCESS, 0, -20);
	syscall(SYS_close_range, 0, ~0u, 0);
	parent.pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	parent.proc_fd = file__open_proc(pid, ".", O_RDONLY | O_DIRECTORY);

	for (; getppid() == pid; usleep(WATCH_INTERVAL_US)) {
		uint64_t hits = control->breakpoint_hits, before = budget->hits;
		uint32_t state = call_budget__update(budget, hits, clock__monotonic());

		control->budget_state = MAX(control->budget_state, state);
		if (control->budget_state == BUDGET_SPENT && hits != before)
			procfs__each_id(parent.proc_fd, "fd", disable_event, &parent);
	}
	_exit(0);
}

int call_budget__start(struct call_budget *budget, double share, int program_fd,
		       volatile struct wire_control *control)
{
	pid_t self = getpid();

	*budget = (struct call_budget){ .share = share };
	budget->trial_fd = breakpoint__open_thread(0, (uintptr_t)trial_target, program_fd);
	budget->hit_ns = budget->trial_fd < 0 ? budget->trial_fd : time_hits(control);
	if (budget->hit_ns < 0)
		return (int)budget->hit_ns;
	call_budget__update(budget, control->breakpoint_hits, clock__monotonic());
	budget->watcher = fork();
	if (!budget->watcher)
		watch(budget, self, control);
	return budget->watcher < 0 ? -errno : 0;
}

void call_budget__stop(struct call_budget *budget)
{
	close_fd(&budget->trial_fd);
	if (budget->watcher <= 0)
		return;
	kill(budget->watcher, SIGKILL);
	waitpid(budget->watcher, NULL, 0);
	budget->watcher = 0;
}
