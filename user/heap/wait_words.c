#include "user/heap/wait_words.h"

#include <stdio.h>
#include <string.h>

/* Each reads "waits for PLAIN", or with a name or a peer "waits for BEFORE NAME AFTER". */
static const struct wording {
	enum await_kind kind;
	const char *plain, *before, *after;
} wordings[WAITS_KIND_COUNT] = {
	[WAITS_NOT] = { AWAIT_RUNNING, "nothing: it is running" },
	[WAITS_ON_THREAD] = { AWAIT_THREAD, "a call that blocks its thread" },
	[WAITS_FOR_POOL_THREAD] = { AWAIT_POOL_THREAD, "a pool thread" },
	[WAITS_FOR_WORK_ITEM] = { AWAIT_TASK, "a task that is running on another thread" },
	[WAITS_FOR_SEMAPHORE] = { AWAIT_SEMAPHORE, "a semaphore", "the semaphore " },
	[WAITS_FOR_CHANNEL_ITEM] = { AWAIT_CHANNEL, "an item in a channel" },
	[WAITS_FOR_CHANNEL_ROOM] = { AWAIT_CHANNEL, "room in a channel" },
	[WAITS_FOR_PIPE_DATA] = { AWAIT_PIPE, "data in a pipe" },
	[WAITS_FOR_PIPE_ROOM] = { AWAIT_PIPE, "room in a pipe" },
	[WAITS_FOR_DELAY] = { AWAIT_DELAY, "a delay" },
	[WAITS_FOR_TICK] = { AWAIT_DELAY, "the tick of a periodic timer" },
	[WAITS_TO_ACCEPT] = { AWAIT_SOCKET, "a client to connect to its socket" },
	[WAITS_TO_CONNECT] = { AWAIT_SOCKET, "a socket to connect", "a socket to connect to " },
	[WAITS_TO_RECEIVE] = { AWAIT_SOCKET, "data on a socket", "data on a socket from " },
	[WAITS_TO_SEND] = { AWAIT_SOCKET, "room on a socket", "room on a socket to " },
	[WAITS_FOR_ANSWER] = { AWAIT_SOCKET, "an answer on a shared socket",
			       "an answer on a shared socket from " },
	[WAITS_FOR_FREE_CONNECTION] = { AWAIT_CONNECTION, "a free connection",
					"a free connection to " },
	[WAITS_FOR_NEW_CONNECTION] = { AWAIT_CONNECTION, "a new connection",
				       "a new connection to " },
	[WAITS_FOR_TASK] = { AWAIT_TASK, "a task that other code must complete", "a ",
			     " that other code must complete" },
	[WAITS_FOR_HELD_TASK] = { AWAIT_TASK, "a TaskCompletionSource",
				  "a TaskCompletionSource held by " },
	[WAITS_FOR_ABANDONED_TASK] = { AWAIT_ABANDONED,
				       "a task that nobody can complete any more" },
	[WAITS_FOR_RELAY] = { AWAIT_TASK, "another task", "the work of " },
	[WAITS_FOR_ITSELF] = { AWAIT_CYCLE, "itself: these calls await each other" },
	[WAITS_FOR_AWAITER] = { AWAIT_OTHER, "an unknown object", "an object of type " },
	[WAITS_UNSEEN] = { AWAIT_OTHER, "a pool thread, or an awaiter of its own" },
	[WAITS_TOO_DEEP] = { AWAIT_OTHER, "more calls than clrbpf follows" },
	[WAITS_NOT_FOUND] = { AWAIT_OTHER, "something unknown: its calls were not found" },
};

/* The descriptor may have gone to another socket since it was read, which would have another port.
 */
static const struct socket_row *find_socket(const struct async_wait *wait,
					    struct socket_table *sockets)
{
	const struct socket_row *row =
		sockets && wait->fd >= 0 ? socket_table__find(sockets, wait->fd) : NULL;

	if (!row || !row->remote_port)
		return NULL;
	return wait->port <= 0 || wait->port == row->remote_port || wait->port == row->local_port
		       ? row
		       : NULL;
}

static void set_peer(struct wait_words *words, const struct async_wait *wait,
		     const struct socket_row *row)
{
	snprintf(words->address, sizeof(words->address), "%s",
		 row ? row->remote_address : wait->address);
	words->target.peer_address = words->address;
	words->target.peer_port = row ? row->remote_port : wait->port > 0 ? wait->port : UNKNOWN;
}

static const char *spell_peer(char *out, size_t size, const struct await_target *target)
{
	if (target->peer_port == UNKNOWN)
		return target->peer_address;
	snprintf(out, size, strchr(target->peer_address, ':') ? "[%s]:%d" : "%s:%d",
		 target->peer_address, (int)target->peer_port);
	return out;
}

void wait_words__set(struct wait_words *words, const struct async_wait *wait,
		     struct socket_table *sockets)
{
	const struct socket_row *row = find_socket(wait, sockets);
	const struct wording *wording = &wordings[wait->kind];
	char peer[sizeof(words->address) + 16];
	const char *name = wait->name;

	words->target = (struct await_target){ wording->kind, wording->plain, NULL, UNKNOWN };
	/* The peer has done its part. Reading a socket takes a thread of the pool too. */
	if (row && wait->kind == WAITS_TO_RECEIVE && row->unread_bytes && sockets->is_current) {
		words->target.kind = AWAIT_POOL_THREAD;
		words->target.text = "a pool thread, to read what its socket has received";
		return;
	}
	if (row && row->is_accepted) {
		name = "a client";
	} else if (row || wait->address) {
		set_peer(words, wait, row);
		name = spell_peer(peer, sizeof(peer), &words->target);
	}
	if (!wording->before || !name)
		return;
	snprintf(words->text, sizeof(words->text), "%s%s%s", wording->before, name,
		 wording->after ?: "");
	words->target.text = words->text;
}
