/* The protocol is described in the dotnet/diagnostics repository, as ipc-protocol.md. */
#include "eventpipe/ipc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "base/file.h"

#define MAGIC "DOTNET_IPC_V1"
#define HEADER_SIZE 20
#define STOP_TRACING 0x0102 /* the command, and below it its set */
#define COLLECT_TRACING_2 0x0302
#define REPLY_OK 0x00ff
#define FORMAT_NETTRACE 1
#define BUFFER_MB 4 /* in the target; past it, events are dropped and counted */
#define SOCKET_LIST_LIMIT (64u << 20)

/* By descriptor, so that the path is neither resolved again nor too long. */
static int connect_to(int socket_fd)
{
	struct sockaddr_un address = { AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), err;

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", socket_fd);
	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	err = -errno;
	close_fd(&fd);
	return err;
}

static bool is_served_by(int fd, pid_t pid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.pid == pid;
}

/* Containers that share a network list each other's sockets, under the same names. */
static int open_socket(struct ipc_session *session, pid_t pid, pid_t ns_pid)
{
	char *list = file__read_proc(pid, "net/unix", SOCKET_LIST_LIMIT, NULL), *rest = list, *line;
	int root_fd = file__open_proc(pid, "root", O_PATH), err = -ENOENT;
	char name[48];

	snprintf(name, sizeof(name), "/dotnet-diagnostic-%d-", ns_pid);
	while (err && (line = strsep(&rest, "\n"))) {
		if (!strstr(line, name))
			continue;
		session->socket_fd = file__locate_in_root(root_fd, strchr(line, '/'));
		if (session->socket_fd < 0)
			continue;
		session->stream_fd = connect_to(session->socket_fd);
		if (session->stream_fd < 0)
			err = session->stream_fd;
		else if (is_served_by(session->stream_fd, pid))
			err = 0;
		if (err)
			ipc_session__close(session);
	}
	close_fd(&root_fd);
	free(list);
	return err;
}

static int send_command(int fd, uint16_t command, const byte_vec *payload)
{
	byte_vec message = { 0 };
	int err = -EMSGSIZE;

	byte_vec__add(&message, MAGIC, sizeof(MAGIC));
	byte_vec__number(&message, HEADER_SIZE + payload->count, 2);
	byte_vec__number(&message, command, 4);
	byte_vec__add(&message, payload->items, payload->count);
	if (message.count <= UINT16_MAX)
		err = send(fd, message.items, message.count, MSG_NOSIGNAL) == (ssize_t)message.count
			      ? 0
			      : -EIO;
	vec__free(&message);
	return err;
}

static void add_string(byte_vec *payload, const char *text)
{
	byte_vec units = { 0 };

	if (text)
		byte_vec__utf16(&units, text, SIZE_MAX);
	byte_vec__number(payload, units.count / 2, 4);
	byte_vec__add(payload, units.items, units.count);
	vec__free(&units);
}

int ipc_session__start(struct ipc_session *session, pid_t pid, pid_t ns_pid,
		       const struct ipc_provider *providers, size_t count)
{
	byte_vec payload = { 0 };
	int err;

	*session = (struct ipc_session){ -1, -1 };
	err = open_socket(session, pid, ns_pid);
	if (err)
		return err;
	byte_vec__number(&payload, BUFFER_MB, 4);
	byte_vec__number(&payload, FORMAT_NETTRACE, 4);
	byte_vec__number(&payload, false, 1); /* no rundown, which takes seconds */
	byte_vec__number(&payload, count, 4);
	for (size_t i = 0; i < count; i++) {
		byte_vec__number(&payload, providers[i].keywords, 8);
		byte_vec__number(&payload, providers[i].level, 4);
		add_string(&payload, providers[i].name);
		add_string(&payload, providers[i].arguments);
	}
	err = send_command(session->stream_fd, COLLECT_TRACING_2, &payload);
	if (err)
		ipc_session__close(session);
	vec__free(&payload);
	return err;
}

int ipc_session__take_reply(struct ipc_session *session, const void *reply, size_t size)
{
	struct cursor cursor = cursor__over(reply, size);
	const void *magic = cursor__take(&cursor, sizeof(MAGIC));
	uint16_t length = cursor__u16(&cursor);
	uint32_t command = cursor__u32(&cursor);

	if (cursor.failed)
		return -EAGAIN;
	if (memcmp(magic, MAGIC, sizeof(MAGIC)) != 0 || length != IPC_REPLY_SIZE ||
	    command != REPLY_OK)
		return -EPROTO;
	session->id = cursor__u64(&cursor);
	return cursor.failed ? -EAGAIN : 0;
}

void ipc_session__stop(const struct ipc_session *session)
{
	struct pollfd end = { session->stream_fd, POLLRDHUP };
	byte_vec payload = { 0 };
	int fd;

	/* An id is an address, which another's session can have once this one has ended. */
	if (poll(&end, 1, 0))
		return;
	fd = connect_to(session->socket_fd);
	if (fd < 0)
		return;
	byte_vec__number(&payload, session->id, 8);
	send_command(fd, STOP_TRACING, &payload);
	vec__free(&payload);
	close(fd);
}

void ipc_session__close(struct ipc_session *session)
{
	close_fd(&session->socket_fd);
	close_fd(&session->stream_fd);
}
