#include "user/capture/local_servers.h"

#include <bpf/libbpf.h>
#include <netinet/in.h>

#include "user/capture/programs.h"

enum certainty {
	NO_MATCH,
	ACCEPTED, /* which a server's child may have done, as PostgreSQL's do */
	LISTENS_ON_ANY,
	LISTENS_THERE,
};

struct search {
	struct server_query *queries;
	size_t count;
};

static bool is_same_address(const struct wire_endpoint *a, const struct wire_endpoint *b)
{
	return !memcmp(a->address, b->address, sizeof(a->address));
}

static bool is_ipv4(const struct wire_endpoint *end)
{
	return IN6_IS_ADDR_V4MAPPED(end->address);
}

static bool is_loopback(const struct wire_endpoint *end)
{
	return is_ipv4(end) ? ntohl(end->address[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
			    : IN6_IS_ADDR_LOOPBACK(end->address);
}

static bool covers(const struct wire_endpoint *bound, const struct wire_endpoint *end)
{
	return is_ipv4(bound) ? is_ipv4(end) && !bound->address[3]
			      : IN6_IS_ADDR_UNSPECIFIED(bound->address);
}

static enum certainty match(const struct server_query *query,
			    const struct wire_server_socket *server)
{
	bool is_own_address =
		is_loopback(&query->remote) || is_same_address(&query->remote, &query->local);

	if (server->local.port != query->remote.port ||
	    (is_own_address && server->network != query->network))
		return NO_MATCH;
	/* Namespaces can reuse addresses, so another one needs the proof of a connection. */
	if (server->remote.port)
		return is_same_address(&server->local, &query->remote) &&
				       is_same_address(&server->remote, &query->local)
			       ? ACCEPTED
			       : NO_MATCH;
	if (server->network != (query->certainty ? query->server_network : query->network))
		return NO_MATCH;
	if (is_same_address(&server->local, &query->remote))
		return LISTENS_THERE;
	return (is_own_address || query->certainty) && covers(&server->local, &query->remote)
		       ? LISTENS_ON_ANY
		       : NO_MATCH;
}

static void consider(const struct search *search, const struct wire_server_socket *server)
{
	for (size_t i = 0; i < search->count && server->pid; i++) {
		struct server_query *query = &search->queries[i];
		int certainty = match(query, server);

		if (certainty <= query->certainty)
			continue;
		query->certainty = certainty;
		query->pid = (pid_t)server->pid;
		query->server_network = server->network;
	}
}

struct listing {
	struct search search;
	VEC(struct wire_server_socket) listeners;
};

static void visit(void *context, const void *item)
{
	const struct wire_server_socket *server = item;
	struct listing *listing = context;

	if (server->remote.port)
		consider(&listing->search, server);
	else
		vec__push(&listing->listeners, *server);
}

void local_servers__find(const struct capture *capture, struct server_query *queries, size_t count)
{
	struct bpf_link *link =
		bpf_program__attach_iter(programs__find(capture, "list_servers"), NULL);
	struct listing listing = { { queries, count } };
	struct wire_server_socket server;

	programs__iterate(link, &server, sizeof(server), visit, &listing);
	bpf_link__destroy(link);
	/* Last, when it is known which namespace has accepted. */
	vec_for_each(listener, &listing.listeners)
		consider(&listing.search, listener);
	vec__free(&listing.listeners);
}
