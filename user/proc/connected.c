#include "user/proc/connected.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "user/proc/procfs.h"
#include "user/proc/socket_table.h"

#define DESCRIPTOR_LIMIT 2048

struct sockets {
	struct socket_table table;
	VEC(struct socket_row) own;
	int descriptors;
};

static bool add_descriptor(void *context, pid_t fd)
{
	struct sockets *sockets = context;
	const struct socket_row *row = socket_table__find(&sockets->table, fd);

	if (row)
		vec__push(&sockets->own, *row);
	return ++sockets->descriptors < DESCRIPTOR_LIMIT;
}

static struct sockets sockets__of(pid_t pid)
{
	struct sockets sockets = { .table.pid = pid };
	int proc_fd = file__open_proc(pid, "", O_PATH);

	procfs__each_id(proc_fd, "fd", add_descriptor, &sockets);
	close_fd(&proc_fd);
	socket_table__free(&sockets.table);
	return sockets;
}

/* By ports, since addresses change between network namespaces. */
static bool leads_to(const struct socket_row *from, const struct socket_row *to)
{
	if (from->is_listening || from->remote_port != to->local_port)
		return false;
	/* A connection for one request is gone before its other end can be read. */
	if (to->is_listening)
		return text__starts_with(from->remote_address, "127.") ||
		       text__equal(from->remote_address, "::1");
	return to->remote_port == from->local_port;
}

bool processes__are_connected(pid_t one, pid_t other)
{
	struct sockets its = sockets__of(other), ours = { 0 };
	bool connected = false;

	if (its.own.count)
		ours = sockets__of(one);
	for (size_t i = 0; i < its.own.count && !connected; i++)
		vec_for_each(row, &ours.own)
			connected |= leads_to(&its.own.items[i], row) ||
				     leads_to(row, &its.own.items[i]);
	vec__free(&its.own);
	vec__free(&ours.own);
	return connected;
}
