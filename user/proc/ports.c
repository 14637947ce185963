#include "user/proc/ports.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "user/proc/cpu_time.h"
#include "user/proc/procfs.h"

/* A server opens its ports before its connections, so they have low numbers. */
#define DESCRIPTOR_LIMIT 4096
#define SHARED_FOR_NS (200 * NS_PER_MS)
#define TEXT_SIZE 512

#define SHORTEST_WAIT_NS (NS_PER_SEC / 2)
#define LONGEST_WAIT_NS (60 * NS_PER_SEC)
#define STARTING_NS (2 * NS_PER_SEC)
#define IDLE_WAIT_NS (300 * NS_PER_SEC)
#define BUSY_CPU_NS (20 * NS_PER_MS)
#define BUSY_CPU_WHEN_YOUNG_NS (2 * NS_PER_MS)

struct search {
	struct listeners *listeners;
	pid_t pid;
	bool has_table;
	VEC(uint64_t) ports;
};

/* Every runtime has a Unix socket, and the kernel's tables of TCP take milliseconds to read. */
static bool may_be_tcp(pid_t pid, int fd)
{
	char path[64], protocol[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0 ||
	       strstr(protocol, "TCP");
}

static void read_listeners(struct listeners *listeners, pid_t pid)
{
	struct stat network = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	if (!stat(path, &network) && network.st_ino == listeners->network &&
	    clock__monotonic() - listeners->table.read_at < SHARED_FOR_NS)
		return;
	listeners->network = network.st_ino;
	listeners->table.pid = pid;
	listeners->table.only_listeners = true;
	socket_table__read(&listeners->table);
}

static bool visit_descriptor(void *context, pid_t fd)
{
	struct search *search = context;
	uint64_t inode = socket_table__inode(search->pid, fd);
	const struct socket_row *row = NULL;

	if (inode && !search->has_table && may_be_tcp(search->pid, fd)) {
		read_listeners(search->listeners, search->pid);
		search->has_table = true;
	}
	if (inode && search->has_table)
		row = socket_table__find_inode(&search->listeners->table, inode);
	if (row)
		vec__push(&search->ports, row->local_port);
	return fd < DESCRIPTOR_LIMIT;
}

char *ports__find(struct listeners *listeners, pid_t pid)
{
	struct search search = { listeners, pid };
	char path[64], text[TEXT_SIZE];
	size_t length = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	procfs__each_id(AT_FDCWD, path, visit_descriptor, &search);
	vec__sort(&search.ports, compare_u64);
	vec_for_each(port, &search.ports) {
		if (length && *port == port[-1])
			continue;
		if (length + sizeof(",65535,...") > sizeof(text)) {
			snprintf(text + length, sizeof(text) - length, ",...");
			break;
		}
		length += snprintf(text + length, sizeof(text) - length, "%s%d", length ? "," : "",
				   (int)*port);
	}
	vec__free(&search.ports);
	return length ? xstrdup(text) : NULL;
}

bool ports_schedule__is_due(struct ports_schedule *schedule, pid_t pid, int64_t age_ns, int64_t now)
{
	int64_t waited = now - schedule->looked_at, cpu_ns;
	bool is_young = age_ns < LONGEST_WAIT_NS, is_busy;

	if (waited < MIN(MAX(age_ns / 4, SHORTEST_WAIT_NS), LONGEST_WAIT_NS))
		return false;
	cpu_ns = cpu_time__of(pid);
	if (cpu_ns == UNKNOWN)
		return false;
	if (!schedule->looked_at) {
		/* It had a look when it was found, but a young one may still be starting. */
		*schedule = (struct ports_schedule){ now, cpu_ns, age_ns < STARTING_NS };
		return is_young;
	}
	is_busy = cpu_ns - schedule->cpu_ns >= (is_young ? BUSY_CPU_WHEN_YOUNG_NS : BUSY_CPU_NS);
	if (!is_busy &&
	    (cpu_ns == schedule->cpu_ns || (!schedule->was_busy && waited < IDLE_WAIT_NS)))
		return false;
	*schedule = (struct ports_schedule){ now, cpu_ns, is_busy };
	return true;
}
