#include "user/capture/breakpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "user/proc/procfs.h"

#define ATTEMPTS 8

struct thread_list {
	VEC(pid_t) tids;
	bool has_new;
};

int breakpoint__open_thread(pid_t tid, uint64_t address, int program_fd)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attributes),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.disabled = true,
		.pinned = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.inherit = true,
		.inherit_thread = true,
		.remove_on_exec = true,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	int err;

	if (fd >= 0 && !ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) &&
	    !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		return fd;
	err = -errno;
	close_fd(&fd);
	return err;
}

void breakpoint__clear(struct breakpoint *breakpoint)
{
	vec_for_each(fd, &breakpoint->fds)
		close(*fd);
	vec__free(&breakpoint->fds);
}

static bool add_thread(void *context, pid_t tid)
{
	struct thread_list *list = context;

	vec__push(&list->tids, tid);
	return true;
}

static bool check_thread(void *context, pid_t tid)
{
	struct thread_list *list = context;

	vec_for_each(known, &list->tids) {
		if (*known == tid)
			return true;
	}
	list->has_new = true;
	return false;
}

static int set_once(struct breakpoint *breakpoint, int proc_fd, pid_t first, uint64_t address,
		    int program_fd)
{
	struct thread_list list = { 0 };
	int err = 0;

	procfs__each_id(proc_fd, "task", add_thread, &list);
	vec_for_each(tid, &list.tids) {
		if (*tid == first) {
			*tid = list.tids.items[0];
			list.tids.items[0] = first;
		}
	}
	for (size_t i = 0; i < list.tids.count && !err; i++) {
		int fd = breakpoint__open_thread(list.tids.items[i], address, program_fd);

		if (fd >= 0)
			vec__push(&breakpoint->fds, fd);
		else if (fd != -ESRCH)
			err = fd;
	}
	procfs__each_id(proc_fd, "task", check_thread, &list);
	breakpoint->may_lack_threads = list.has_new;
	vec__free(&list.tids);
	return err ?: breakpoint->fds.count ? 0 : -ESRCH;
}

/*
 * A thread that started meanwhile has the breakpoint only if its parent had it by then, and
 * nothing tells which. Setting it twice would count twice, so start over.
 */
int breakpoint__set(struct breakpoint *breakpoint, pid_t pid, pid_t first, uint64_t address,
		    int program_fd)
{
	int proc_fd = file__open_proc(pid, ".", O_RDONLY | O_DIRECTORY), err = -ESRCH;

	for (int attempt = 0; proc_fd >= 0 && attempt < ATTEMPTS; attempt++) {
		breakpoint__clear(breakpoint);
		err = set_once(breakpoint, proc_fd, first, address, program_fd);
		if (err || !breakpoint->may_lack_threads)
			break;
	}
	if (err)
		breakpoint__clear(breakpoint);
	close_fd(&proc_fd);
	return err;
}
