#include "user/proc/thread_ids.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/proc/procfs.h"

struct listing {
	struct thread_ids *ids;
	int proc_fd;
};

static bool add_thread(void *context, pid_t tid)
{
	struct listing *listing = context;
	struct proc_status status;

	if (proc_status__read_thread(&status, listing->proc_fd, tid))
		vec__push(&listing->ids->all, (struct thread_id){ (pid_t)status.ns_pid, tid });
	return true;
}

static void list_threads(struct thread_ids *ids, pid_t pid)
{
	struct listing listing = { ids, file__open_proc(pid, "", O_PATH) };

	ids->listed_at = clock__monotonic();
	if (listing.proc_fd < 0)
		return;
	ids->all.count = 0;
	procfs__each_id(listing.proc_fd, "task", add_thread, &listing);
	close_fd(&listing.proc_fd);
}

static int64_t find_thread(const struct thread_ids *ids, uint64_t inside)
{
	vec_for_each(id, &ids->all)
		if ((uint64_t)id->inside == inside)
			return id->outside;
	return UNKNOWN;
}

int64_t thread_ids__outside(struct thread_ids *ids, const struct process *process, uint64_t inside,
			    int64_t since)
{
	if (!inside || inside > INT32_MAX)
		return UNKNOWN;
	if (process->ns_pid == process->pid)
		return (int64_t)inside;
	if (find_thread(ids, inside) == UNKNOWN && ids->listed_at <= since)
		list_threads(ids, (pid_t)process->pid);
	return find_thread(ids, inside);
}
