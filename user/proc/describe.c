/* From a pid and its runtime to a struct process. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "user/proc/app_name.h"
#include "user/proc/container.h"
#include "user/proc/procfs.h"
#include "user/proc/scanner.h"
#include "user/proc/threads.h"

#define SHORT_ID_LENGTH 12
/* The app comes early on a command line, whose whole can be megabytes. */
#define ARGUMENTS_SIZE_LIMIT 16384
/* A name that has not turned up by then never will, and looking for it is not free. */
#define YOUNG_NS (60 * NS_PER_SEC)

static char *find_name(int proc_fd)
{
	char executable[PATH_MAX] = "", arguments[ARGUMENTS_SIZE_LIMIT];
	ssize_t length = procfs__read(proc_fd, "cmdline", arguments, sizeof(arguments));

	if (readlinkat(proc_fd, "exe", executable, sizeof(executable) - 1) < 0)
		executable[0] = '\0';
	return app_name__find(executable, arguments, MAX(length, 0));
}

static int64_t start_time(const struct proc_stat *stat)
{
	int64_t booted = clock__wall() - clock__read(CLOCK_BOOTTIME);

	return booted + stat->start_ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

/* The host's name for the user, as ps shows it; else the name in the process's own image. */
static void describe_user(struct process *process, const struct host_files *host, int proc_fd)
{
	struct host_files own = { { openat(proc_fd, "root", O_PATH | O_CLOEXEC) }, 1 };
	struct user_entry user;

	if (host_files__user(host, process->uid, &user) ||
	    host_files__user(&own, process->uid, &user))
		process__set_text(&process->user, user.name);
	host_files__close(&own);
}

/* Keeps what was known if @text is empty. True if the field changed. */
static bool learn(const char **field, const char *text)
{
	if (!text[0] || text__equal(*field, text))
		return false;
	process__set_text(field, text);
	return true;
}

static bool describe_container(struct process *process, const struct host_files *host)
{
	struct container_names names;
	struct cgroup_names cgroup;
	bool changed;

	cgroup_names__parse(&cgroup, process->cgroup);
	container_names__find(&names, host, &cgroup);
	if (!names.container[0] && !process->container)
		snprintf(names.container, sizeof(names.container), "%.*s", SHORT_ID_LENGTH,
			 cgroup.container_id);
	changed = learn(&process->unit, cgroup.unit);
	changed |= learn(&process->container_id, cgroup.container_id);
	changed |= learn(&process->container, names.container);
	changed |= learn(&process->pod, names.pod);
	changed |= learn(&process->namespace, names.namespace);
	return changed;
}

static const char *foreign_reason(int machine)
{
	if (machine == runtime_file__native_machine())
		return "it runs under an emulator, which translates the code that clrbpf would "
		       "probe";
	return "its runtime is built for another architecture";
}

static void describe_runtime(struct process *process, const struct runtime_mapping *runtime)
{
	const char *name = runtime->version[0] ? runtime->version : "CoreCLR", *reason = NULL;

	switch (runtime->flavor) {
	case RUNTIME_CORECLR:
		break;
	case RUNTIME_NATIVE_AOT:
		name = "NativeAOT";
		reason = "in a NativeAOT app only stacks and crashes are seen, not GCs, "
			 "exceptions, locks or the heap";
		break;
	case RUNTIME_MONO:
		name = "Mono";
		reason = "Mono has none of CoreCLR's tracepoints";
		break;
	case RUNTIME_FOREIGN:
		reason = foreign_reason(runtime->machine);
		break;
	}
	process__set_text(&process->runtime, name);
	process__set_text(&process->reason, reason);
	if (reason)
		process->traceable = false;
}

bool scanner__refresh_ports(struct scanner *scanner, struct process *process)
{
	char *ports = ports__find(&scanner->listeners, (pid_t)process->pid);
	bool changed = learn(&process->ports, ports ?: "");

	free(ports);
	return changed;
}

struct process *scanner__describe(struct scanner *scanner, uint32_t id, pid_t pid,
				  const struct runtime_mapping *runtime)
{
	int proc_fd = file__open_proc(pid, "", O_PATH);
	struct process *process = NULL;
	char *name = NULL, *cgroups = NULL;
	struct proc_status status;
	struct proc_stat stat;

	if (proc_fd < 0)
		return NULL;
	name = find_name(proc_fd);
	cgroups = cgroup__read_list(proc_fd);
	/* Last, and a zombie has no memory: so the process was alive for the reads above. */
	if (!proc_stat__read(&stat, proc_fd) || !proc_status__read(&status, proc_fd) ||
	    status.rss_bytes == UNKNOWN)
		goto out;

	process = process__new(id, pid, name);
	process->ns_pid = status.ns_pid;
	process->uid = status.uid;
	process->rss_bytes = status.rss_bytes;
	process->started = start_time(&stat);
	process->gc_mode = threads__gc_mode(proc_fd);
	process->cgroup = cgroup__main_path(cgroups);
	describe_runtime(process, runtime);
	describe_user(process, &scanner->host, proc_fd);
	describe_container(process, &scanner->host);
	scanner__refresh_ports(scanner, process);
out:
	free(name);
	free(cgroups);
	close(proc_fd);
	return process;
}

static bool refresh_gc_mode(struct process *process)
{
	int proc_fd = file__open_proc((pid_t)process->pid, "", O_PATH);

	if (proc_fd >= 0)
		process->gc_mode = threads__gc_mode(proc_fd);
	close_fd(&proc_fd);
	return process->gc_mode != UNKNOWN;
}

bool scanner__awaits_names(const struct process *process)
{
	return process->container_id && clock__wall() - process->started < YOUNG_NS &&
	       text__starts_with(process->container_id, process->container);
}

bool scanner__refresh(struct scanner *scanner, struct process *process)
{
	bool changed = false;

	if (process->gc_mode == UNKNOWN && process->traceable != false)
		changed = refresh_gc_mode(process);
	if (scanner__awaits_names(process))
		changed |= describe_container(process, &scanner->host);
	return changed;
}
