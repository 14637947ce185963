#include "user/proc/usage.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/proc/cgroup.h"
#include "user/proc/cgroup_usage.h"
#include "user/proc/procfs.h"
#include "user/proc/shared_code.h"
#include "user/proc/threads.h"

/*
 * An idle server still wakes for its timers. Its threads are walked only once it has used this
 * much CPU, so a wait for a CPU can be counted late, but is never dropped.
 */
#define WALK_AFTER_CPU_NS (5 * NS_PER_MS)
/* Limits seldom change, and a process that has not run can only have lost memory to reclaim. */
#define READS_PER_FULL_LOOK 10
#define READS_PER_FULL_LOOK_IF_IDLE 30
#define FILES_WORTH_LISTING 1024

struct usage {
	pid_t pid;
	int proc_fd;
	clockid_t cpu_clock;
	unsigned int reads; /* since the last full look; 0 before the first */

	int64_t cpu_ns, cpu_ns_at_walk, cpu_ns_at_full_look;
	bool is_found_idle; /* just now: its clock sums every thread, so it is not read twice */
	int64_t major_faults;
	struct proc_status status;
	struct thread_census census;
	bool has_run_queue;
	struct cgroup_usage cgroups;
	struct shared_code shared_code;
	int64_t shared_code_bytes, open_files;
	off_t listed_size; /* of its folder of descriptors, when @open_files was counted; or 0 */
	int64_t open_files_limit, thread_limit;
};

static int64_t read_cpu_ns(const struct usage *usage)
{
	struct timespec used;

	if (usage->proc_fd < 0 || clock_gettime(usage->cpu_clock, &used))
		return UNKNOWN;
	return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}

static void find_limits(struct cgroup_usage *cgroups, int proc_fd)
{
	static const char *const mounts[] = { "/sys/fs/cgroup", "/proc/1/root/sys/fs/cgroup",
					      NULL };
	char *list = cgroup__read_list(proc_fd);

	if (list)
		cgroup_usage__find_limits(cgroups, list, mounts);
	free(list);
}

struct usage *usage__new(pid_t pid)
{
	struct usage *usage = xcalloc(1, sizeof(*usage));
	struct proc_stat stat;

	usage->pid = pid;
	usage->proc_fd = file__open_proc(pid, "", O_PATH);
	if (clock_getcpuclockid(pid, &usage->cpu_clock))
		close_fd(&usage->proc_fd);
	usage->cpu_ns = usage->cpu_ns_at_walk = read_cpu_ns(usage);
	usage->major_faults = proc_stat__read(&stat, usage->proc_fd) ? stat.major_faults : UNKNOWN;
	usage->has_run_queue = thread_census__update(&usage->census, usage->proc_fd) != UNKNOWN;
	find_limits(&usage->cgroups, usage->proc_fd);
	return usage;
}

void usage__free(struct usage *usage)
{
	if (!usage)
		return;
	close_fd(&usage->proc_fd);
	thread_census__free(&usage->census);
	cgroup_usage__free(&usage->cgroups);
	free(usage);
}

bool usage__has_run(struct usage *usage)
{
	int64_t cpu_ns = read_cpu_ns(usage);

	usage->is_found_idle = cpu_ns != UNKNOWN && cpu_ns == usage->cpu_ns;
	return !usage->is_found_idle;
}

static void read_faults(struct usage *usage, struct counters_event *counters)
{
	struct proc_stat stat;

	if (usage->major_faults == UNKNOWN || !proc_stat__read(&stat, usage->proc_fd))
		return;
	counters->major_faults = stat.major_faults - usage->major_faults;
	usage->major_faults = stat.major_faults;
}

static void read_threads(struct usage *usage, struct counters_event *counters)
{
	int64_t waited_ns = usage->has_run_queue ? 0 : UNKNOWN;

	if (usage->cpu_ns - usage->cpu_ns_at_walk >= WALK_AFTER_CPU_NS ||
	    usage->status.threads != (int64_t)usage->census.threads.count ||
	    usage->census.has_new_threads) {
		waited_ns = thread_census__update(&usage->census, usage->proc_fd);
		usage->cpu_ns_at_walk = usage->cpu_ns;
	}
	counters->run_queue_ns = waited_ns;
	counters->threads = usage->status.threads;
	counters->pool_workers = usage->census.pool_workers;
}

static bool count_one(void *count, pid_t fd UNUSED)
{
	++*(int64_t *)count;
	return true;
}

/*
 * Since Linux 6.2 the folder's size is their number, plus one for each open() that is blocked, as
 * the debugger's always is. That stands in for a long listing, and tells when a short one is due.
 */
static int64_t count_open_files(struct usage *usage, bool is_full_look)
{
	struct stat folder;
	int64_t count = 0;

	if (fstatat(usage->proc_fd, "fd", &folder, 0))
		folder.st_size = 0;
	if (!is_full_look && folder.st_size && folder.st_size == usage->listed_size)
		return usage->open_files;
	usage->listed_size = 0;
	if (folder.st_size > FILES_WORTH_LISTING)
		return folder.st_size;
	procfs__each_id(usage->proc_fd, "fd", count_one, &count);
	if (count && (folder.st_size == count || folder.st_size == count + 1)) /* it stood still */
		usage->listed_size = folder.st_size;
	return count ?: UNKNOWN;
}

/* Right after its cgroups were found. Root may have any number of processes. */
static void read_limits(struct usage *usage)
{
	char text[2048];

	procfs__read(usage->proc_fd, "limits", text, sizeof(text));
	usage->open_files_limit = procfs__value(text, "Max open files");
	usage->thread_limit = usage->status.uid ? procfs__value(text, "Max processes") : UNKNOWN;
	if (usage->cgroups.limits_tasks && usage->status.threads > 0 &&
	    (usage->thread_limit < 0 ||
	     usage->cgroups.task_room < usage->thread_limit - usage->status.threads))
		usage->thread_limit = usage->status.threads + usage->cgroups.task_room;
}

/* If true, the look counts as made. */
static bool is_full_look_due(struct usage *usage, int64_t cpu_ns)
{
	bool is_idle = cpu_ns - usage->cpu_ns_at_full_look < WALK_AFTER_CPU_NS;

	if (usage->reads &&
	    usage->reads++ < (is_idle ? READS_PER_FULL_LOOK_IF_IDLE : READS_PER_FULL_LOOK))
		return false;
	usage->reads = 1;
	usage->cpu_ns_at_full_look = cpu_ns;
	return true;
}

void usage__read(struct usage *usage, struct counters_event *counters)
{
	int64_t cpu_ns = usage->is_found_idle ? usage->cpu_ns : read_cpu_ns(usage);
	bool is_full_look = is_full_look_due(usage, cpu_ns);
	bool has_run = cpu_ns != usage->cpu_ns;
	/* The clock goes by pid, but the folder stays with the process: it proves whose it was. */
	bool exists = cpu_ns != UNKNOWN && ((!has_run && !is_full_look) ||
					    proc_status__read(&usage->status, usage->proc_fd));

	usage->is_found_idle = false;
	/* A zombie reads as if it were in the root cgroup, just when its limit matters most. */
	if (is_full_look && exists && usage->status.rss_bytes != UNKNOWN) {
		find_limits(&usage->cgroups, usage->proc_fd);
		read_limits(usage);
	}
	cgroup_usage__read(&usage->cgroups, counters);
	if (!exists)
		return;
	counters->cpu_ns = cpu_ns - usage->cpu_ns;
	usage->cpu_ns = cpu_ns;
	if (has_run)
		read_faults(usage, counters);
	else
		counters->major_faults = 0;

	if (usage->status.rss_bytes == UNKNOWN) /* a zombie */
		return;
	counters->rss_bytes = usage->status.rss_bytes;
	counters->anon_bytes = usage->status.anon_bytes;
	counters->file_bytes = usage->status.file_bytes;
	counters->shmem_bytes = usage->status.shmem_bytes;
	if (has_run || is_full_look) {
		int64_t open_files = count_open_files(usage, is_full_look);

		if (open_files != usage->open_files || is_full_look)
			shared_code__search(&usage->shared_code, usage->proc_fd);
		usage->shared_code_bytes = shared_code__bytes(&usage->shared_code, usage->proc_fd);
		usage->open_files = open_files;
	}
	counters->shared_code_bytes = usage->shared_code_bytes;
	counters->open_files = usage->open_files;
	counters->open_files_limit = usage->open_files_limit ?: UNKNOWN;
	counters->thread_limit = usage->thread_limit ?: UNKNOWN;
	read_threads(usage, counters);
}

int64_t usage__host_busy_ns(void)
{
	/* user, nice, system, idle, iowait, irq, softirq. Guests are counted under user. */
	static const bool is_busy[] = { true, true, true, false, false, true, true };
	char text[256], *at = text + strlen("cpu");
	int64_t ticks = 0;

	if (procfs__read(AT_FDCWD, "/proc/stat", text, sizeof(text)) < (ssize_t)strlen("cpu"))
		return UNKNOWN;
	for (size_t i = 0; i < ARRAY_SIZE(is_busy); i++)
		ticks += strtoll(at, &at, 10) * is_busy[i];
	return ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

int64_t usage__own_free_bytes(void)
{
	struct event own = event__make(EVENT_COUNTERS, 0, NULL);
	int proc_fd = open("/proc/self", O_PATH | O_CLOEXEC);
	struct cgroup_usage cgroups = { 0 };
	char text[4096];
	int64_t bytes;

	procfs__read(AT_FDCWD, "/proc/meminfo", text, sizeof(text));
	bytes = MAX(procfs__value(text, "MemAvailable:"), 0) * 1024;
	find_limits(&cgroups, proc_fd);
	cgroup_usage__read(&cgroups, &own.counters);
	if (own.counters.memory_limit_bytes != UNKNOWN)
		bytes = MIN(bytes, own.counters.memory_limit_bytes - own.counters.cgroup_bytes);
	cgroup_usage__free(&cgroups);
	close_fd(&proc_fd);
	return MAX(bytes, 0);
}
