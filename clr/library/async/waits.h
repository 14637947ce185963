/* What the innermost call of a chain waits for. */
#pragma once

#include "clr/library/async/calls.h"

enum async_wait_kind {
	WAITS_NOT, /* it is running */
	WAITS_ON_THREAD,
	WAITS_FOR_POOL_THREAD,
	WAITS_FOR_WORK_ITEM,
	WAITS_FOR_SEMAPHORE,
	WAITS_FOR_CHANNEL_ITEM,
	WAITS_FOR_CHANNEL_ROOM,
	WAITS_FOR_PIPE_DATA,
	WAITS_FOR_PIPE_ROOM,
	WAITS_FOR_DELAY,
	WAITS_FOR_TICK,
	WAITS_TO_ACCEPT,
	WAITS_TO_CONNECT,
	WAITS_TO_RECEIVE,
	WAITS_TO_SEND,
	WAITS_FOR_ANSWER, /* on a connection that many calls share */
	WAITS_FOR_FREE_CONNECTION,
	WAITS_FOR_NEW_CONNECTION,
	WAITS_FOR_TASK,
	WAITS_FOR_HELD_TASK,
	WAITS_FOR_ABANDONED_TASK,
	WAITS_FOR_RELAY, /* whose tasks were not found */
	WAITS_FOR_ITSELF,
	WAITS_FOR_AWAITER,
	WAITS_UNSEEN,
	WAITS_TOO_DEEP,
	WAITS_NOT_FOUND, /* a request whose calls were not found */
	WAITS_KIND_COUNT,
};

struct async_wait {
	enum async_wait_kind kind;
	const char *name; /* of the semaphore, the type or the holder; may be NULL */

	/* The peer: a socket, whose other end only the kernel knows for sure, or an address. */
	int32_t fd, port;    /* each is -1 if unknown. Either end of the socket has this port */
	const char *address; /* an IP address, or the path of a Unix socket */
	uint64_t pool;	     /* the HttpConnectionPool that it waits in, or has a connection of */
};

static inline struct async_wait async_wait__of(enum async_wait_kind kind)
{
	return (struct async_wait){ kind, .fd = -1, .port = -1 };
}

/* @awaited is pending, and is what the last of @calls awaits. */
struct async_wait async_wait__describe(struct async_reader *reader, struct clr_object awaited,
				       const struct async_calls *calls);
