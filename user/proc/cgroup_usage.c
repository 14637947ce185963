#include "user/proc/cgroup_usage.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "user/proc/cgroup.h"
#include "user/proc/procfs.h"

#define STAT_SIZE_LIMIT 8192
/* Version 1 spells "no limit" as a number just under 2^63. */
#define NO_LIMIT_FROM (1LL << 62)
/* memory.stat is slow to make, so it is read again only once the total has moved this far. */
#define BREAK_DOWN_AFTER_BYTES (256 << 10)

/* One cgroup, on the way from a process's own to the root. */
struct level {
	char folder[PATH_MAX];
	size_t root_length;
	bool is_v1;
};

static bool level__enter(struct level *level, const char *mount, const char *hierarchy,
			 const char *path)
{
	int length = snprintf(level->folder, sizeof(level->folder), "%s%s%s%s", mount,
			      hierarchy[0] ? "/" : "", hierarchy, path[1] ? path : "");

	level->root_length = length - (path[1] ? strlen(path) : 0);
	return length < (int)sizeof(level->folder) && access(level->folder, F_OK) == 0;
}

static bool level__find(struct level *level, const char *list, const char *controller,
			const char *const *mounts)
{
	char *path = cgroup__path(list, controller);
	bool found = false;

	level->is_v1 = path != NULL;
	if (!path)
		path = cgroup__path(list, "");
	/* A path that climbs is outside our cgroup namespace, and nothing that we can open. */
	for (; path && !strstr(path, "/..") && !found && *mounts; mounts++)
		found = level__enter(level, *mounts, level->is_v1 ? controller : "", path);
	free(path);
	return found;
}

static bool level__climb(struct level *level)
{
	char *slash = strrchr(level->folder + level->root_length, '/');

	if (slash)
		*slash = '\0';
	return slash != NULL;
}

static void read_text(const char *folder, const char *name, char *text, size_t size)
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	procfs__read(AT_FDCWD, path, text, size);
}

/* UNKNOWN also for "max" and -1. */
static int64_t read_number(const char *folder, const char *name)
{
	char text[32];

	read_text(folder, name, text, sizeof(text));
	return procfs__number(text);
}

static void find_memory_limit(struct cgroup_usage *usage, struct level *level)
{
	usage->is_memory_v1 = level->is_v1;
	do {
		int64_t limit = read_number(level->folder,
					    level->is_v1 ? "memory.limit_in_bytes" : "memory.max");

		/* Of equal limits the parent's is reached first, since it counts more. */
		if (limit == UNKNOWN || limit >= NO_LIMIT_FROM ||
		    (usage->memory_folder && limit > usage->memory_limit_bytes))
			continue;
		free(usage->memory_folder);
		usage->memory_folder = xstrdup(level->folder);
		usage->memory_limit_bytes = limit;
	} while (level__climb(level));
}

static void find_task_room(struct cgroup_usage *usage, struct level *level)
{
	do {
		int64_t limit = read_number(level->folder, "pids.max");
		int64_t tasks = limit < 0 ? UNKNOWN : read_number(level->folder, "pids.current");

		if (tasks < 0 || (usage->limits_tasks && limit - tasks >= usage->task_room))
			continue;
		usage->limits_tasks = true;
		usage->task_room = MAX(limit - tasks, 0);
	} while (level__climb(level));
}

static int64_t read_millicores(const struct level *level)
{
	int64_t quota, period;
	char text[64];

	if (level->is_v1) {
		quota = read_number(level->folder, "cpu.cfs_quota_us");
		period = quota > 0 ? read_number(level->folder, "cpu.cfs_period_us") : UNKNOWN;
	} else {
		read_text(level->folder, "cpu.max", text, sizeof(text));
		quota = procfs__number(text);
		period = procfs__number(text + strcspn(text, " "));
	}
	return quota > 0 && quota < INT64_MAX / 1000 && period > 0 ? quota * 1000 / period
								   : UNKNOWN;
}

static void cpu_quota__read(struct cpu_quota *quota)
{
	char text[STAT_SIZE_LIMIT];
	int64_t microseconds;

	read_text(quota->folder, "cpu.stat", text, sizeof(text));
	microseconds = procfs__value(text, "throttled_usec");
	quota->throttled_periods = procfs__value(text, "nr_throttled");
	if (microseconds == UNKNOWN)
		quota->throttled_ns = procfs__value(text, "throttled_time");
	else
		quota->throttled_ns = MIN(microseconds, INT64_MAX / NS_PER_US) * NS_PER_US;
}

static void add_quota(struct cgroup_usage *usage, const struct cgroup_usage *before,
		      const char *folder)
{
	struct cpu_quota quota = { xstrdup(folder), UNKNOWN, UNKNOWN };

	vec_for_each(known, &before->quotas)
		if (strcmp(known->folder, folder) == 0)
			quota = (struct cpu_quota){ quota.folder, known->throttled_ns,
						    known->throttled_periods };
	if (quota.throttled_ns == UNKNOWN)
		cpu_quota__read(&quota);
	vec__push(&usage->quotas, quota);
}

static void find_cpu_quotas(struct cgroup_usage *usage, const struct cgroup_usage *before,
			    struct level *level)
{
	usage->is_cpu_visible = true;
	do {
		int64_t millicores = read_millicores(level);

		if (millicores == UNKNOWN)
			continue;
		if (!usage->quotas.count || millicores < usage->cpu_limit_millicores)
			usage->cpu_limit_millicores = millicores;
		add_quota(usage, before, level->folder);
	} while (level__climb(level));
}

void cgroup_usage__find_limits(struct cgroup_usage *usage, const char *list,
			       const char *const *mounts)
{
	struct cgroup_usage found = { .charged_bytes = UNKNOWN };
	struct level level;

	if (level__find(&level, list, "memory", mounts))
		find_memory_limit(&found, &level);
	if (level__find(&level, list, "pids", mounts))
		find_task_room(&found, &level);
	if (level__find(&level, list, "cpu", mounts))
		find_cpu_quotas(&found, usage, &level);
	cgroup_usage__free(usage);
	*usage = found;
}

/* The working set, as the kubelet counts it: all but the page cache that is first to go. */
static void read_memory(struct cgroup_usage *usage, struct counters_event *counters)
{
	bool v1 = usage->is_memory_v1;
	int64_t charged =
		read_number(usage->memory_folder, v1 ? "memory.usage_in_bytes" : "memory.current");
	char text[STAT_SIZE_LIMIT];

	counters->memory_limit_bytes = usage->memory_limit_bytes;
	if (charged == UNKNOWN)
		return;
	/* Near the limit the total stands still while the app's memory pushes the cache out. */
	if (usage->charged_bytes == UNKNOWN || charged > usage->memory_limit_bytes / 10 * 9 ||
	    llabs(charged - usage->charged_bytes) >= BREAK_DOWN_AFTER_BYTES) {
		read_text(usage->memory_folder, "memory.stat", text, sizeof(text));
		usage->charged_bytes = charged;
		usage->inactive_file_bytes =
			procfs__value(text, v1 ? "total_inactive_file" : "inactive_file");
		usage->tmpfs_bytes = procfs__value(text, v1 ? "total_shmem" : "shmem");
	}
	if (usage->inactive_file_bytes != UNKNOWN)
		counters->cgroup_bytes = MAX(charged - usage->inactive_file_bytes, 0);
	counters->cgroup_tmpfs_bytes = usage->tmpfs_bytes;
}

/* A cgroup and its parent can be throttled at the same moment, so the larger counts, not the sum.
 */
static void read_throttling(struct cgroup_usage *usage, struct counters_event *counters)
{
	int64_t throttled_ns = 0, periods = 0;
	bool known = true;

	vec_for_each(quota, &usage->quotas) {
		struct cpu_quota before = *quota;

		cpu_quota__read(quota);
		if (MIN(MIN(before.throttled_ns, before.throttled_periods),
			MIN(quota->throttled_ns, quota->throttled_periods)) == UNKNOWN) {
			known = false;
			continue;
		}
		throttled_ns = MAX(throttled_ns, quota->throttled_ns - before.throttled_ns);
		periods = MAX(periods, quota->throttled_periods - before.throttled_periods);
	}
	if (known) {
		counters->throttled_ns = throttled_ns;
		counters->throttled_periods = periods;
	}
	if (usage->quotas.count)
		counters->cpu_limit_millicores = usage->cpu_limit_millicores;
}

void cgroup_usage__read(struct cgroup_usage *usage, struct counters_event *counters)
{
	if (usage->memory_folder)
		read_memory(usage, counters);
	if (usage->is_cpu_visible)
		read_throttling(usage, counters);
}

void cgroup_usage__free(struct cgroup_usage *usage)
{
	vec_for_each(quota, &usage->quotas)
		free(quota->folder);
	vec__free(&usage->quotas);
	free(usage->memory_folder);
}
