/* A runtime's diagnostics socket. Only `events --eventpipe` ever comes here. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* The reply to a command: a header, and the session's id or an error. */
#define IPC_REPLY_SIZE 28
#define IPC_ARGUMENTS_LIMIT 4096
#define IPC_PROVIDER_LIMIT 32

struct ipc_provider {
	char *name;
	uint64_t keywords;
	uint32_t level;
	char *arguments; /* "key=value;key=value", or NULL */
};

/* Descriptors and plain data, so that it can be sent to the guardian. */
struct ipc_session {
	int socket_fd; /* the socket's file, opened with O_PATH */
	int stream_fd; /* gives the reply, and then a nettrace stream. It does not block */
	uint64_t id;
};

/* Returns 0, -ENOENT if the process listens on no socket, or another negative errno. */
int ipc_session__start(struct ipc_session *session, pid_t pid, pid_t ns_pid,
		       const struct ipc_provider *providers, size_t count);
/* Sets the id from the first @size bytes of the stream. Returns 0, -EAGAIN or -EPROTO. */
int ipc_session__take_reply(struct ipc_session *session, const void *reply, size_t size);
/* Asks the runtime to send what is left and end the stream. It does not wait. */
void ipc_session__stop(const struct ipc_session *session);
void ipc_session__close(struct ipc_session *session);
