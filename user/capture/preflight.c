#include "user/capture/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

/* From include/linux/proc_ns.h. */
#define HOST_USER_NAMESPACE 0xeffffffdu
#define HOST_PID_NAMESPACE 0xeffffffcu

static uint32_t namespace_unless(const char *path, uint32_t host_inode)
{
	struct stat info;

	return stat(path, &info) || info.st_ino == host_inode ? 0 : info.st_ino;
}

uint32_t preflight__pid_namespace(void)
{
	return namespace_unless("/proc/self/ns/pid", HOST_PID_NAMESPACE);
}

static const struct problem *check_proc(void)
{
	static const struct problem mismatch = {
		"/proc is missing, or belongs to another PID namespace than clrbpf does.",
		"Mount it with 'mount -t proc proc /proc', or give unshare '--mount-proc'.",
	};
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return &mismatch;
	return NULL;
}

static const struct problem *check_privileges(void)
{
	static const struct problem not_root = {
		"Tracing other processes needs root, and clrbpf is not running as root.",
		"Run it with sudo.",
	};
	static const struct problem too_few = {
		"This root lacks CAP_SYS_ADMIN or CAP_SYS_PTRACE, as in an ordinary container.",
		"Run clrbpf on the host, or in a privileged container.",
	};
	static const struct problem not_real_root = {
		"This is root of a user namespace, which the kernel does not allow to trace.",
		"Run clrbpf as the host's root, outside any rootless container.",
	};
	const uint32_t needed = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_SYS_PTRACE);
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, held) || (held[0].effective & needed) != needed)
		return geteuid() ? &not_root : &too_few;
	return namespace_unless("/proc/self/ns/user", HOST_USER_NAMESPACE) ? &not_real_root : NULL;
}

static const struct problem *check_btf(void)
{
	static const struct problem missing = {
		"The kernel's type information (BTF) is not at /sys/kernel/btf/vmlinux.",
		"Mount /sys if this is a container, or boot a kernel built with "
		"CONFIG_DEBUG_INFO_BTF.",
	};
	struct stat info;

	return stat("/sys/kernel/btf/vmlinux", &info) || !S_ISREG(info.st_mode) ? &missing : NULL;
}

static const struct problem *check_lockdown(void)
{
	static const struct problem locked = {
		"The kernel is locked down in confidentiality mode, which forbids BPF tracing.",
		"Boot with lockdown=integrity, or with Secure Boot off.",
	};
	int fd = open("/sys/kernel/security/lockdown", O_RDONLY | O_CLOEXEC);
	char *modes = NULL;
	bool is_locked = fd >= 0 && file__read_all(fd, 4096, &modes) > 0 &&
			 strstr(modes, "[confidentiality]");

	close_fd(&fd);
	free(modes);
	return is_locked ? &locked : NULL;
}

static const struct problem *check_uprobes(void)
{
	static const struct problem missing = {
		"The kernel offers no uprobes: /sys/bus/event_source/devices/uprobe is missing.",
		"Mount /sys if this is a container, or boot a kernel built with "
		"CONFIG_UPROBE_EVENTS.",
	};

	return access("/sys/bus/event_source/devices/uprobe/type", R_OK) ? &missing : NULL;
}

const struct problem *preflight__hidden_processes(void)
{
	static const struct problem hidden = {
		"clrbpf is not in the host's PID namespace, so it sees only the processes of its "
		"own.",
		"To see them all, use 'docker run --pid=host' or 'hostPID: true', or run it on the "
		"host.",
	};

	return preflight__pid_namespace() ? &hidden : NULL;
}

const struct problem *preflight__hidden_files(void)
{
	static const struct problem refused = {
		"The system call openat2 is refused, so users, containers and pods have no names, "
		"and "
		"source lines, debug symbols and HTTPS routes are missing.",
		"Allow it in the seccomp profile; in a systemd unit, remove RestrictSUIDSGID=.",
	};
	int fd = file__open_in_root(AT_FDCWD, ""); /* which no file is called */

	return fd == -ENOSYS || fd == -EPERM ? &refused : NULL;
}

const struct host_check host_checks[] = {
	{ "/proc", true, true, check_proc },
	{ "privileges", true, true, check_privileges },
	{ "lockdown", false, true, check_lockdown },
	{ "BTF", false, true, check_btf },
	{ "uprobes", false, true, check_uprobes },
	{ "PID namespace", true, false, preflight__hidden_processes },
	{ "names", true, false, preflight__hidden_files },
	{ NULL },
};

bool preflight__pass(bool to_trace)
{
	for (const struct host_check *check = host_checks; check->name; check++) {
		const struct problem *problem =
			check->is_fatal && (to_trace || check->needed_to_look) ? check->run()
									       : NULL;

		if (problem) {
			log__error("%s %s", problem->cause, problem->remedy);
			return false;
		}
	}
	return true;
}
