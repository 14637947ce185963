#include "clr/library/async/waits.h"

#include <arpa/inet.h>

#include "base/clock.h"
#include "base/text.h"
#include "clr/library/async/semaphores.h"

#define STREAM_DEPTH_LIMIT 8
#define CALLS_SEARCHED 4
/* A timer that is this late has been held up by the pool, which runs the timers too. */
#define OVERDUE_MS 500

/* In Task.m_stateFlags. */
enum {
	TASK_STARTED = 0x10000,
	TASK_DELEGATE_INVOKED = 0x20000,
};

/* System.Net.Sockets.SocketAsyncOperation. */
enum {
	SOCKET_ACCEPT = 1,
	SOCKET_CONNECT = 2,
	SOCKET_FIRST_RECEIVE = 4,
	SOCKET_FIRST_SEND = 7,
};

static void set_socket(struct async_reader *reader, struct async_wait *wait,
		       struct clr_object socket)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object end = object_reader__follow(objects, socket, "_remoteEndPoint");
	char path[128];

	if (!end.type)
		end = object_reader__follow(objects, socket, "_rightEndPoint");
	wait->fd = (int32_t)object_reader__number(objects, socket, "_handle.handle", -1);
	wait->port = (int32_t)object_reader__number(objects, end, "_port", -1);
	if (object_reader__text(objects, object_reader__follow(objects, end, "_path"), path,
				sizeof(path)) &&
	    *path)
		wait->address = async_reader__keep(reader, path);
}

static struct clr_object socket_under(struct object_reader *objects, struct clr_object stream)
{
	for (int depth = 0; depth < STREAM_DEPTH_LIMIT; depth++) {
		struct clr_object inner =
			object_reader__follow(objects, stream, "_innerStream|_inner");

		if (!inner.type)
			break;
		stream = inner;
	}
	return object_reader__follow(objects, stream, "_streamSocket");
}

static struct clr_object nearest_owner(struct async_reader *reader, const struct async_calls *calls,
				       size_t reach, enum async_role role)
{
	struct clr_object owner = { 0 };

	for (size_t up = 1; up <= MIN(calls->count, reach) && !owner.type; up++)
		owner = async_call__owner(reader, &calls->all[calls->count - up], role);
	return owner;
}

static struct async_wait describe_socket(struct async_reader *reader, struct clr_object operation,
					 const struct async_calls *calls)
{
	struct object_reader *objects = &reader->objects;
	int64_t kind = object_reader__number(objects, operation, "_completedOperation", 0);
	struct async_wait wait = async_wait__of(WAITS_TO_SEND);

	if (!object_reader__number(objects, operation, "_operating", 1))
		return async_wait__of(WAITS_FOR_POOL_THREAD);
	if (kind == SOCKET_ACCEPT)
		return async_wait__of(WAITS_TO_ACCEPT);
	if (kind == SOCKET_CONNECT)
		wait.kind = WAITS_TO_CONNECT;
	else if (kind >= SOCKET_FIRST_RECEIVE && kind < SOCKET_FIRST_SEND)
		wait.kind = WAITS_TO_RECEIVE;
	set_socket(reader, &wait, object_reader__follow(objects, operation, "_currentSocket"));
	wait.pool = clr_object__address(object_reader__follow(
		objects, nearest_owner(reader, calls, SIZE_MAX, ASYNC_HTTP_CONNECTION), "_pool"));
	return wait;
}

static struct async_wait describe_answer(struct async_reader *reader, struct clr_object socket)
{
	struct async_wait wait = async_wait__of(WAITS_FOR_ANSWER);

	set_socket(reader, &wait, socket);
	return wait;
}

/* A host's name can come from a user, so only an address is taken. */
static struct async_wait describe_http_pool(struct async_reader *reader, struct clr_object pool)
{
	struct object_reader *objects = &reader->objects;
	bool is_full = !object_reader__number(objects, pool, "_pendingHttp11ConnectionCount", 0) &&
		       !object_reader__number(objects, pool, "_pendingHttp2Connection", 0);
	struct async_wait wait =
		async_wait__of(is_full ? WAITS_FOR_FREE_CONNECTION : WAITS_FOR_NEW_CONNECTION);
	char host[INET6_ADDRSTRLEN] = "";
	struct in6_addr address;

	wait.pool = clr_object__address(pool);
	if (object_reader__follow(objects, pool, "_proxyUri").type)
		return wait;
	wait.port = (int32_t)object_reader__number(objects, pool, "_originAuthority.Port", -1);
	object_reader__text(objects,
			    object_reader__follow(objects, pool, "_originAuthority.IdnHost"), host,
			    sizeof(host));
	if (inet_pton(AF_INET, host, &address) > 0 || inet_pton(AF_INET6, host, &address) > 0)
		wait.address = async_reader__keep(reader, host);
	return wait;
}

static struct async_wait describe_postgres_pool(struct async_reader *reader, struct clr_object pool)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object connectors =
		object_reader__follow(objects, pool, "Connectors|_connectors");
	struct async_wait wait = async_wait__of(WAITS_FOR_FREE_CONNECTION);

	array_for_each_address(connector, objects, connectors)
	{
		set_socket(reader, &wait,
			   object_reader__follow(objects, object_reader__at(objects, connector),
						 "_socket"));
		if (wait.fd >= 0)
			break;
	}
	return wait;
}

/* A timer that has fired has no due time any more. An endless delay has no timer. */
static bool is_overdue(struct object_reader *objects, struct clr_object delay)
{
	struct clr_object timer = object_reader__follow(objects, delay, "_timer");
	int64_t due_ms = object_reader__number(objects, timer, "_dueTime", -1);
	int64_t start_ms = object_reader__number(objects, timer, "_startTicks", 0);

	return due_ms == UINT32_MAX ||
	       (due_ms >= 0 && start_ms > 0 &&
		clock__monotonic() / NS_PER_MS - due_ms - OVERDUE_MS > start_ms);
}

static struct async_wait named(enum async_wait_kind kind, const char *name)
{
	struct async_wait wait = async_wait__of(kind);

	wait.name = name;
	return wait;
}

static struct async_wait describe_task(struct async_reader *reader, struct clr_object task,
				       const struct async_calls *calls)
{
	const struct async_shape *shape = async_shapes__of(&reader->shapes, task.type);
	int64_t flags = object_reader__number(&reader->objects, task, "m_stateFlags", 0);
	const char *type = async_reader__type_name(reader, task.type);
	struct clr_object pool = nearest_owner(reader, calls, CALLS_SEARCHED, ASYNC_HTTP_POOL);

	if (flags & TASK_DELEGATE_INVOKED)
		return async_wait__of(WAITS_FOR_WORK_ITEM);
	if (flags & TASK_STARTED)
		return async_wait__of(WAITS_FOR_POOL_THREAD);
	if (shape->role == ASYNC_RELAY)
		return named(WAITS_FOR_RELAY, shape->label);
	if (pool.type && type && text__ends_with(type, "Connection>"))
		return describe_http_pool(reader, pool);
	return named(WAITS_FOR_TASK, type);
}

struct async_wait async_wait__describe(struct async_reader *reader, struct clr_object awaited,
				       const struct async_calls *calls)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object pool;

	switch (async_reader__role(reader, awaited)) {
	case ASYNC_RELAY:
	case ASYNC_TASK:
		return describe_task(reader, awaited, calls);
	case ASYNC_SEMAPHORE_WAITER:
		return named(WAITS_FOR_SEMAPHORE, semaphores__name(reader, awaited, calls));
	case ASYNC_DELAY:
		return async_wait__of(is_overdue(objects, awaited) ? WAITS_FOR_POOL_THREAD
								   : WAITS_FOR_DELAY);
	case ASYNC_PERIODIC_TIMER:
		return async_wait__of(WAITS_FOR_TICK);
	case ASYNC_CHANNEL_READ:
		pool = nearest_owner(reader, calls, CALLS_SEARCHED, ASYNC_POSTGRES_POOL);
		return pool.type ? describe_postgres_pool(reader, pool)
				 : async_wait__of(WAITS_FOR_CHANNEL_ITEM);
	case ASYNC_CHANNEL_WRITE:
		return async_wait__of(WAITS_FOR_CHANNEL_ROOM);
	case ASYNC_PIPE_READ:
		return async_wait__of(WAITS_FOR_PIPE_DATA);
	case ASYNC_PIPE_WRITE:
		return async_wait__of(WAITS_FOR_PIPE_ROOM);
	case ASYNC_SOCKET_OPERATION:
		return describe_socket(reader, awaited, calls);
	case ASYNC_HTTP2_STREAM:
		return describe_answer(
			reader,
			socket_under(objects, object_reader__follow(objects, awaited,
								    "_connection._stream")));
	case ASYNC_REDIS_CONNECTION:
		return describe_answer(reader, object_reader__follow(objects, awaited, "_socket"));
	default:
		return awaited.type ? named(WAITS_FOR_AWAITER,
					    async_reader__type_name(reader, awaited.type))
				    : async_wait__of(WAITS_UNSEEN);
	}
}
