#include "user/capture/guardian.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

/* Not "clrbpf-...", which 'pkill -9 clrbpf' would match. */
#define GUARDIAN_NAME "clr-guardian"
#define DESCRIPTOR_LIMIT (UPROBE_LIMIT + 4)

/* clrbpf and the guardian process each have one, with a copy of every hold. */
struct guardian {
	pid_t pid;
	int socket;
	uint64_t last_id;
	VEC(struct hold) holds;
};

/* A message is a hold with its descriptors, to keep, or one without any, to release. */
union control_buffer {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(DESCRIPTOR_LIMIT * sizeof(int))];
};

static size_t list_descriptors(struct hold *hold, int *places[DESCRIPTOR_LIMIT])
{
	int *others[] = { &hold->switches.memory_fd, &hold->switches.claims.fd,
			  &hold->session.socket_fd, &hold->session.stream_fd };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (*others[i] >= 0)
			places[count++] = others[i];
	for (size_t i = 0; i < hold->link_count; i++)
		places[count++] = &hold->links[i];
	return count;
}

static void send_hold(int socket, struct hold *hold)
{
	int *places[DESCRIPTOR_LIMIT];
	size_t count = list_descriptors(hold, places);
	union control_buffer control = {
		.header = { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS },
	};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ hold, sizeof(*hold) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0,
	};

	for (size_t i = 0; i < count; i++)
		memcpy(CMSG_DATA(&control.header) + i * sizeof(int), places[i], sizeof(int));
	TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

/* Returns how many descriptors came with it, or -1 once clrbpf has gone. */
static int receive_hold(int socket, struct hold *hold)
{
	union control_buffer control = { 0 };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ hold, sizeof(*hold) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	int *places[DESCRIPTOR_LIMIT];
	size_t count;

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0)) != sizeof(*hold) ||
	    (message.msg_flags & MSG_CTRUNC))
		return -1;
	count = list_descriptors(hold, places);
	for (size_t i = 0; i < count; i++)
		memcpy(places[i], CMSG_DATA(&control.header) + i * sizeof(int), sizeof(int));
	return (int)count;
}

static struct hold take_hold(struct guardian *guardian, uint64_t id)
{
	vec_for_each(kept, &guardian->holds) {
		struct hold hold = *kept;

		if (hold.id == id) {
			*kept = guardian->holds.items[--guardian->holds.count];
			return hold;
		}
	}
	return hold__empty();
}

static void undo_all(struct guardian *guardian)
{
	/* Switches first: they take microseconds, and are what costs a target most. */
	vec_for_each(hold, &guardian->holds)
		if (!hold->link_count)
			hold__undo(hold);
	vec_for_each(hold, &guardian->holds)
		if (hold->link_count)
			hold__undo(hold);
	holds__wait();
}

/* Shields the guardian from the terminal, signals to clrbpf's group and the OOM killer. */
static void isolate(int socket)
{
	int score = file__open_proc(getpid(), "oom_score_adj", O_WRONLY);
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, GUARDIAN_NAME);
	if (score >= 0 && write(score, "-1000", strlen("-1000")) < 0)
		log__debug("the guardian is not safe from the OOM killer: %s", strerror(errno));

	/* Whoever reads clrbpf's output must not have to wait for this process. */
	syscall(SYS_close_range, 0, socket - 1, 0);
	syscall(SYS_close_range, socket + 1, ~0u, 0);
}

static _Noreturn void guard(int socket)
{
	struct guardian self = { .socket = socket };
	struct hold hold;
	int descriptors;

	isolate(socket);
	while ((descriptors = receive_hold(socket, &hold)) >= 0) {
		if (descriptors) {
			vec__push(&self.holds, hold);
		} else {
			hold = take_hold(&self, hold.id);
			hold__undo(&hold);
		}
	}
	undo_all(&self);
	_exit(0);
}

struct guardian *guardian__start(void)
{
	struct guardian *guardian;
	int sockets[2] = { -1, -1 };
	pid_t pid = -1;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0)
		pid = fork();
	if (pid == 0)
		guard(sockets[1]);
	if (pid < 0) {
		log__error("Cannot start the process that restores targets: %s. "
			   "Raise the limits on processes and open files.",
			   strerror(errno));
		close_fd(&sockets[0]);
		close_fd(&sockets[1]);
		return NULL;
	}

	close(sockets[1]);
	guardian = xcalloc(1, sizeof(*guardian));
	guardian->pid = pid;
	guardian->socket = sockets[0];
	return guardian;
}

static bool is_alive(const struct guardian *guardian)
{
	struct pollfd hang_up = { .fd = guardian->socket };

	return poll(&hang_up, 1, 0) <= 0;
}

uint64_t guardian__keep(struct guardian *guardian, const struct hold *hold)
{
	struct hold kept = *hold;

	kept.id = ++guardian->last_id;
	send_hold(guardian->socket, &kept);
	vec__push(&guardian->holds, kept);
	return kept.id;
}

void guardian__release(struct guardian *guardian, uint64_t id)
{
	struct hold hold;

	if (!id)
		return;
	hold = take_hold(guardian, id);
	if (!is_alive(guardian)) {
		hold__undo(&hold);
		return;
	}
	hold__close(&hold);
	send_hold(guardian->socket, &hold);
}

void guardian__stop(struct guardian *guardian)
{
	if (!guardian)
		return;
	if (is_alive(guardian)) {
		vec_for_each(hold, &guardian->holds)
			if (hold->link_count || hold->session.stream_fd >= 0)
				hold__close(hold);
	}
	close(guardian->socket);
	TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
	/* Restoring twice does no harm, and covers a guardian that was killed meanwhile. */
	undo_all(guardian);
	vec__free(&guardian->holds);
	free(guardian);
}
