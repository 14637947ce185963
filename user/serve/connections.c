#include "user/serve/connections.h"

#include <netinet/tcp.h>

#include "base/vec.h"
#include "user/serve/address.h"

struct client {
	int fd;
	uint32_t silent_ms;
};

struct census {
	short waiting_for; /* EV_READ or EV_WRITE */
	int listener_fd;
	VEC(struct client) clients;
};

static in_port_t local_port(int fd)
{
	union address address = { 0 };
	socklen_t size = sizeof(address);

	return getsockname(fd, &address.any, &size) ? 0 : address__port(&address);
}

static int count(const struct event_base *loop UNUSED, const struct watch *watch, void *context)
{
	struct census *census = context;
	int fd = event_get_fd(watch);

	if (event_get_events(watch) & census->waiting_for && fd != census->listener_fd)
		vec__push(&census->clients, (struct client){ fd });
	return 0;
}

/* The loop also watches capture and the push server, which must be left alone. */
static void keep_only_clients(struct census *census)
{
	in_port_t port = local_port(census->listener_fd);
	size_t kept = 0;

	vec_for_each(client, &census->clients) {
		struct tcp_info info;
		socklen_t size = sizeof(info);

		if (local_port(client->fd) == port &&
		    !getsockopt(client->fd, IPPROTO_TCP, TCP_INFO, &info, &size))
			census->clients.items[kept++] =
				(struct client){ client->fd, info.tcpi_last_data_recv };
	}
	census->clients.count = kept;
}

static int by_silence(const void *left, const void *right)
{
	const struct client *a = left, *b = right;

	return COMPARE(a->silent_ms, b->silent_ms);
}

static void prune(struct event_base *loop, int listener_fd, short waiting_for, size_t limit)
{
	struct census census = { waiting_for, listener_fd };

	event_base_foreach_event(loop, count, &census);
	if (census.clients.count > limit) {
		keep_only_clients(&census);
		vec__sort(&census.clients, by_silence);
		/* libevent sees the end of the stream, and frees the connection in its own time. */
		for (size_t i = limit; i < census.clients.count; i++)
			shutdown(census.clients.items[i].fd, SHUT_RDWR);
	}
	vec__free(&census.clients);
}

void connections__prune(struct event_base *loop, int listener_fd)
{
	prune(loop, listener_fd, EV_READ, READERS_LIMIT);
	prune(loop, listener_fd, EV_WRITE, WRITERS_LIMIT);
}
