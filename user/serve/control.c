#include "user/serve/control.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define BACKLOG 16
/* An answer is one packet: one of these, then its text. */
#define SAVED '+'
#define FAILED '-'

/* By way of the descriptor, since the folder's path may be longer than an address can hold. */
static struct sockaddr_un address_in(int folder_fd)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_NAME,
		 folder_fd);
	return address;
}

static bool peer_is_trusted(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (!peer.uid || peer.uid == geteuid());
}

static int fail(int fd, int err)
{
	close_fd(&fd);
	return -err;
}

int control__listen(int folder_fd)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = address_in(folder_fd);

	unlinkat(folder_fd, CONTROL_NAME, 0);
	/* On Linux the file takes the socket's mode, so it is never open to others. */
	if (fd < 0 || fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(fd, BACKLOG))
		return fail(fd, errno);
	return fd;
}

void control__stop_listening(int *listener_fd, int folder_fd)
{
	if (*listener_fd >= 0)
		unlinkat(folder_fd, CONTROL_NAME, 0);
	close_fd(listener_fd);
}

int control__connect(int folder_fd)
{
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = address_in(folder_fd);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fail(fd, errno);
	return peer_is_trusted(fd) ? fd : fail(fd, EPERM);
}

int control__accept(int listener_fd)
{
	struct pollfd listener = { listener_fd, POLLIN };

	/* Poll first: this runs at every tick, and even a failed accept allocates a socket. */
	for (int i = 0; i < BACKLOG && poll(&listener, 1, 0) > 0; i++) {
		int fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0)
			return -errno;
		if (peer_is_trusted(fd))
			return fd;
		control__answer(fd, &(struct save_outcome){
					    .text = "only root may ask for one. Use sudo." });
	}
	return -EAGAIN;
}

void control__answer(int fd, const struct save_outcome *outcome)
{
	char *packet = xasprintf("%c%s", outcome->saved ? SAVED : FAILED, outcome->text);

	send(fd, packet, strlen(packet), MSG_NOSIGNAL);
	free(packet);
	close(fd);
}

bool control__receive(int fd, struct save_outcome *outcome)
{
	char packet[sizeof(outcome->text) + 1] = "";

	if (recv(fd, packet, sizeof(packet) - 1, 0) <= 0)
		return false;
	outcome->saved = packet[0] == SAVED;
	memcpy(outcome->text, packet + 1, sizeof(outcome->text));
	return true;
}
