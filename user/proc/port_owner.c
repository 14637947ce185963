#include "user/proc/port_owner.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "user/proc/scan.h"
#include "user/proc/socket_table.h"

struct search {
	struct port_owner *owner;
	uint64_t inode; /* of the listening socket */
	pid_t pid;	/* whose descriptors are being visited */
	bool found;
};

static bool visit_descriptor(void *context, pid_t fd)
{
	struct search *search = context;

	search->found = socket_table__inode(search->pid, fd) == search->inode;
	return !search->found;
}

static void visit_process(void *context, pid_t pid)
{
	struct search *search = context;
	int proc_fd = search->found ? -1 : file__open_proc(pid, "", O_PATH);

	if (proc_fd < 0)
		return;
	search->pid = pid;
	procfs__each_id(proc_fd, "fd", visit_descriptor, search);
	if (search->found && procfs__thread_name(proc_fd, pid, search->owner->name))
		search->owner->pid = pid;
	close(proc_fd);
}

bool port_owner__find(struct port_owner *owner, uint16_t port)
{
	struct socket_table table = { getpid() };
	const struct socket_row *listener = socket_table__find_listener(&table, port);
	struct search search = { owner, listener ? listener->inode : 0 };

	*owner = (struct port_owner){ 0 };
	if (search.inode)
		scan__each_pid(visit_process, &search);
	socket_table__free(&table);
	return search.inode;
}
