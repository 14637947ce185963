/* What each type is to a chain of async calls. Each is worked out once, from its name. */
#pragma once

#include "clr/heap/object_reader.h"
#include "clr/walk/kinds.h"

enum async_role {
	ASYNC_OTHER,

	/* Tasks. */
	ASYNC_BOX,	    /* holds the state machine of one suspended call */
	ASYNC_RUNTIME_TASK, /* from .NET 11: holds a list of suspended runtime-async calls */
	ASYNC_RELAY,	    /* completes when others do, as that of Task.WhenAll does */
	ASYNC_SEMAPHORE_WAITER,
	ASYNC_DELAY,
	ASYNC_TASK,

	ASYNC_MACHINE, /* a state machine */
	ASYNC_BLOCKER, /* the event that a thread in Task.Wait sleeps on */

	/* Sources of ValueTasks. */
	ASYNC_CHANNEL_READ,
	ASYNC_CHANNEL_WRITE,
	ASYNC_PIPE_READ,
	ASYNC_PIPE_WRITE,
	ASYNC_PERIODIC_TIMER,
	ASYNC_SOCKET_OPERATION,
	ASYNC_HTTP2_STREAM,

	ASYNC_SEMAPHORE,
	ASYNC_COMPLETION_SOURCE,
	ASYNC_HOSTING_APPLICATION,
	ASYNC_ENDPOINT,
	ASYNC_ROUTE_MATCHER,

	/* Owners: objects whose own methods tell what a chain is about. */
	ASYNC_REQUEST,
	ASYNC_HTTP_CONNECTION,
	ASYNC_HTTP_POOL,
	ASYNC_POSTGRES_POOL,
	ASYNC_REDIS_CONNECTION,
	ASYNC_GRPC_CALL,
};

struct async_shape {
	struct clr_type *type;
	enum async_role role;
	const char *label; /* of a relay: the method that made it, if that is worth a frame */

	/* Of a box. NULL if it has a reference to it, as for an iterator or in a debug build. */
	struct clr_type *machine;

	/* Of a state machine. */
	VEC(uint32_t) awaiters; /* the offsets of those fields */
	bool can_yield;		/* one of them is Task.Yield's, which is empty */
	bool is_request_loop;	/* Kestrel's HttpProtocol.ProcessRequests */
};

struct async_shapes {
	struct object_kinds *kinds;
	struct set by_type;
};

/* A NULL @type has ASYNC_OTHER. */
const struct async_shape *async_shapes__of(struct async_shapes *shapes, struct clr_type *type);
void async_shapes__free(struct async_shapes *shapes);

static inline bool async_role__is_task(enum async_role role)
{
	return role >= ASYNC_BOX && role <= ASYNC_TASK;
}

static inline bool async_role__has_calls(enum async_role role)
{
	return role == ASYNC_BOX || role == ASYNC_RUNTIME_TASK;
}
