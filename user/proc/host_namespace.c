#include "user/proc/host_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/log.h"

static int open_namespace(const char *owner, const char *kind)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%s/ns/%s", owner, kind);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool is_same(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_ino == second.st_ino;
}

int host_namespace__visit(const char *kind, int flag, void (*act)(void *context), void *context)
{
	int own = open_namespace("thread-self", kind), host = open_namespace("1", kind), err = 0;

	if (own < 0 || host < 0) {
		err = -ENOENT;
	} else if (is_same(own, host)) {
		act(context);
	} else if (setns(host, flag)) {
		err = -errno;
	} else {
		act(context);
		if (setns(own, flag))
			log__debug("staying in the host's %s namespace: %m", kind);
	}
	close_fd(&own);
	close_fd(&host);
	return err;
}

static void read_uname(void *system)
{
	uname(system);
}

char *host_namespace__hostname(void)
{
	const char *given = getenv("CLRBPF_HOST");
	struct utsname system = { 0 };
	int err;

	if (given && given[0])
		return xstrdup(given);
	uname(&system);
	err = host_namespace__visit("uts", CLONE_NEWUTS, read_uname, &system);
	/* Where pid 1 is closed to clrbpf, nothing says that its own name is the wrong one. */
	if (err && err != -ENOENT)
		log__warn("cannot read the host's name (%s), so using clrbpf's own, %s. Set "
			  "CLRBPF_HOST to correct it.",
			  strerror(-err), system.nodename);
	return xstrdup(system.nodename);
}
