/* The limits that cgroups put on one process, and how near it is to them. */
#pragma once

#include "base/vec.h"
#include "user/model/event.h"

/* A cgroup with a CPU quota, and its totals as they were last read. */
struct cpu_quota {
	char *folder;
	int64_t throttled_ns, throttled_periods;
};

/* All zeroes is one that has found nothing. */
struct cgroup_usage {
	char *memory_folder; /* of the cgroup with the tightest limit; NULL without a limit */
	bool is_memory_v1;
	int64_t memory_limit_bytes;
	int64_t charged_bytes, inactive_file_bytes, tmpfs_bytes; /* when last broken down */

	bool limits_tasks;
	int64_t task_room; /* how many more threads or processes there may be, when it was found */

	bool is_cpu_visible;
	VEC(struct cpu_quota) quotas;
	int64_t cpu_limit_millicores;
};

/*
 * Finds the limits of the cgroups in @list, the text of /proc/PID/cgroup, and of their parents.
 * @mounts are the places where /sys/fs/cgroup may be, ending in NULL.
 */
void cgroup_usage__find_limits(struct cgroup_usage *usage, const char *list,
			       const char *const *mounts);
/* Throttling counts from the last call, or from when the quota was found. */
void cgroup_usage__read(struct cgroup_usage *usage, struct counters_event *counters);
void cgroup_usage__free(struct cgroup_usage *usage);
