#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/worker.h"

#define NOBODY 65534
#ifdef ARCH_ARM64
#define OWN_AUDIT_ARCH AUDIT_ARCH_AARCH64
#else
#define OWN_AUDIT_ARCH AUDIT_ARCH_X86_64
#endif

/* A sanitizer's shadow memory would count against the limit. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define __SANITIZE_ADDRESS__ 1 // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif
#endif

static bool set_limit(int resource, uint64_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return false;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, most);
	return setrlimit(resource, &limit) == 0;
}

static bool set_limits(const struct worker_limits *limits)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	dprintf(fd, "1000");
	close_fd(&fd);
	signal(SIGALRM, SIG_DFL);
	alarm(MIN(limits->time_ns / NS_PER_SEC + 1, INT32_MAX));
#ifndef __SANITIZE_ADDRESS__
	if (!set_limit(RLIMIT_DATA, limits->memory_bytes))
		return false;
#endif
	return set_limit(RLIMIT_FSIZE, limits->output_bytes) && set_limit(RLIMIT_CORE, 0);
}

/*
 * It stays root in name, and the filter is what holds, if it may not change its user, or if its
 * parent could then not kill it.
 */
static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	bool can_be_killed = prctl(PR_CAPBSET_READ, CAP_KILL) > 0;

	if (can_be_killed && !setgroups(0, NULL) && !setresgid(NOBODY, NOBODY, NOBODY) &&
	    setresuid(NOBODY, NOBODY, NOBODY) && errno != EPERM)
		return false;
	/* No other process of that user may look into it. */
	return !syscall(SYS_capset, &header, none) && !prctl(PR_SET_DUMPABLE, 0) &&
	       !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static bool filter_system_calls(void)
{
	/* clang-format off */
	struct sock_filter filter[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_AUDIT_ARCH, 1, 0),
		RETURN(SECCOMP_RET_KILL_PROCESS),
		LOAD(nr),
		ALLOW(pread64), ALLOW(read), ALLOW(pwrite64), ALLOW(write), ALLOW(close),
		ALLOW(brk), ALLOW(mmap), ALLOW(mremap), ALLOW(munmap), ALLOW(mprotect), ALLOW(madvise),
		ALLOW(clock_gettime), ALLOW(clock_nanosleep), ALLOW(restart_syscall),
		ALLOW(getrusage), ALLOW(rt_sigreturn), ALLOW(sigaltstack), ALLOW(exit_group),
		RETURN(SECCOMP_RET_ERRNO | EPERM),
	};
	/* clang-format on */

	return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}

bool worker__confine(const struct worker_limits *limits)
{
	pid_t parent = getppid();

	/* A change of user would clear the signal, so that comes after. */
	return set_limits(limits) && drop_privileges() && !prctl(PR_SET_PDEATHSIG, SIGKILL) &&
	       getppid() == parent && filter_system_calls();
}
