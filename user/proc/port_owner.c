#include "user/proc/port_owner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "user/proc/scan.h"
#include "user/proc/socket_table.h"

struct search {
	struct port_owner *owner;
	char link[48]; /* what a descriptor of the socket reads as */
	int proc_fd;
	bool found;
};

static bool visit_descriptor(void *context, pid_t number)
{
	struct search *search = context;
	char name[24], link[sizeof(search->link)] = "";

	snprintf(name, sizeof(name), "fd/%d", number);
	search->found = readlinkat(search->proc_fd, name, link, sizeof(link) - 1) > 0 &&
			text__equal(link, search->link);
	return !search->found;
}

static void visit_process(void *context, pid_t pid)
{
	struct search *search = context;

	search->proc_fd = search->found ? -1 : file__open_proc(pid, "", O_PATH);
	if (search->proc_fd < 0)
		return;
	procfs__each_id(search->proc_fd, "fd", visit_descriptor, search);
	if (search->found && procfs__thread_name(search->proc_fd, pid, search->owner->name))
		search->owner->pid = pid;
	close(search->proc_fd);
}

bool port_owner__find(struct port_owner *owner, uint16_t port)
{
	struct socket_table table = { getpid() };
	const struct socket_row *listener = socket_table__find_listener(&table, port);
	struct search search = { owner };

	*owner = (struct port_owner){ 0 };
	if (listener) {
		snprintf(search.link, sizeof(search.link), "socket:[%" PRIu64 "]", listener->inode);
		scan__each_pid(visit_process, &search);
	}
	socket_table__free(&table);
	return search.link[0];
}
