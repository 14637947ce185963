/* Which cgroups a process is in, and what their paths say about it. */
#pragma once

#include "base/util.h"

#define CONTAINER_ID_LENGTH 64

/* The text of /proc/PID/cgroup, as the host sees it where we may look, or NULL. Free it. */
char *cgroup__read_list(int proc_fd);

/*
 * The path in @list of the version 1 hierarchy that has @controller, or of the version 2 hierarchy
 * for "". NULL without one. Free it.
 */
char *cgroup__path(const char *list, const char *controller);

/* The path that says most about where the process belongs, or NULL. Free it. */
char *cgroup__main_path(const char *list);

/* Each is "" where the path does not say. */
struct cgroup_names {
	char container_id[CONTAINER_ID_LENGTH + 1];
	char machine[128]; /* a container that has a name and no id, as in LXC */
	char pod_uid[40];
	char unit[256];
	int64_t owner_uid; /* whose slice it is in, as a rootless container is; or UNKNOWN */
};

void cgroup_names__parse(struct cgroup_names *names, const char *path);
