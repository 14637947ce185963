/* Who listens on a TCP port of clrbpf's network namespace, found without binding or connecting. */
#pragma once

#include <sys/types.h>

#include "user/proc/procfs.h"

struct port_owner {
	pid_t pid; /* 0 if it is out of sight */
	char name[THREAD_NAME_SIZE];
};

/* False if nothing listens on @port. */
bool port_owner__find(struct port_owner *owner, uint16_t port);
