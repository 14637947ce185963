/* Names of containers and pods, from the files that their managers keep. No daemon is asked. */
#pragma once

#include "user/proc/cgroup.h"
#include "user/proc/host_files.h"

/* Each is "" while it is unknown. */
struct container_names {
	char container[256];
	char pod[256];
	char namespace[64];
};

void container_names__find(struct container_names *names, const struct host_files *host,
			   const struct cgroup_names *cgroup);

/* Takes the names from an entry of /var/log/containers, if it is that of the container @id. */
bool container_names__parse_link(struct container_names *names, const char *link, const char *id);
/* The same for an entry of /var/log/pods and the pod @uid. It does not name the container. */
bool container_names__parse_pod(struct container_names *names, const char *folder, const char *uid);
