#include "user/serve/client.h"

#include <arpa/inet.h>
#include <string.h>

#include "user/serve/address.h"
#include "user/serve/resolver.h"

#define ANSWER_SECONDS 15
#define ANSWER_SIZE_LIMIT 65536

struct client {
	struct event_base *loop;
	const struct push_target *target;
	client_done_fn done;
	void *context;

	struct evdns_base *dns;
	struct evdns_getaddrinfo_request *lookup;
	struct evhttp_connection *connection;
	size_t failures; /* picks among the server's addresses */

	const char *uri;
	const void *body;
	size_t size;
	struct watch *outcome; /* fires at the deadline, or as soon as there is one */
	int status;
	char detail[200];
};

void client__hang_up(struct client *client)
{
	if (client->connection)
		evhttp_connection_free(client->connection);
	if (client->dns)
		evdns_base_free(client->dns, 0);
	client->connection = NULL;
	client->dns = NULL;
}

/* Neither evhttp nor evdns may be freed from its own callback, hence this detour by the loop. */
static void report(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct client *client = context;

	evtimer_del(client->outcome);
	if (!client->status) {
		client->failures++;
		client__hang_up(client);
	}
	client->done(client->context, client->status, client->detail);
}

static void conclude(struct client *client, int status, const char *detail)
{
	client->status = status;
	snprintf(client->detail, sizeof(client->detail), "%s", detail);
	event_active(client->outcome, EV_TIMEOUT, 0);
}

static void take_answer(struct evhttp_request *request, void *context)
{
	int status = request ? evhttp_request_get_response_code(request) : 0;
	char start[sizeof(((struct client *)NULL)->detail)] = "";

	if (!status) {
		conclude(context, 0, "the connection was refused or broke, or is not plain HTTP");
		return;
	}
	evbuffer_copyout(evhttp_request_get_input_buffer(request), start, sizeof(start) - 1);
	start[strcspn(start, "\r\n")] = '\0';
	conclude(context, status, start);
}

static void send_request(struct client *client)
{
	struct evhttp_request *request = must(evhttp_request_new(take_answer, client));
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	vec_for_each(header, &client->target->headers)
		evhttp_add_header(headers, header->name, header->value);
	if (!evhttp_find_header(headers, "Host"))
		evhttp_add_header(headers, "Host", client->target->authority);
	evhttp_add_header(headers, "User-Agent", "clrbpf");
	evhttp_add_header(headers, "Content-Type", "application/octet-stream");
	evbuffer_add(evhttp_request_get_output_buffer(request), client->body, client->size);

	client->status = 0;
	snprintf(client->detail, sizeof(client->detail), "no answer in %ds", ANSWER_SECONDS);
	evtimer_add(client->outcome, &(struct timeval){ ANSWER_SECONDS });
	if (evhttp_make_request(client->connection, request, EVHTTP_REQ_POST, client->uri))
		conclude(client, 0, "cannot make a connection");
}

static void connect_to(struct client *client, const struct sockaddr *found)
{
	const union address *address = (const union address *)found;
	const void *bytes = found->sa_family == AF_INET6 ? (const void *)&address->v6.sin6_addr
							 : &address->v4.sin_addr;
	char host[INET6_ADDRSTRLEN];

	inet_ntop(found->sa_family, bytes, host, sizeof(host));
	client->connection = must(
		evhttp_connection_base_new(client->loop, client->dns, host, client->target->port));
	evhttp_connection_set_max_headers_size(client->connection, ANSWER_SIZE_LIMIT);
	evhttp_connection_set_max_body_size(client->connection, ANSWER_SIZE_LIMIT);
}

static void take_addresses(int err, struct evutil_addrinfo *addresses, void *context)
{
	const struct evutil_addrinfo *chosen = addresses;
	struct client *client = context;
	size_t count = 0;

	client->lookup = NULL;
	if (err == EVUTIL_EAI_CANCEL)
		return;
	if (err || !addresses) {
		conclude(client, 0, "its name is in neither /etc/hosts nor DNS, or DNS is silent");
		return;
	}
	for (const struct evutil_addrinfo *each = addresses; each; each = each->ai_next)
		count++;
	for (size_t i = client->failures % count; i > 0 && chosen->ai_next; i--)
		chosen = chosen->ai_next;
	connect_to(client, chosen->ai_addr);
	evutil_freeaddrinfo(addresses);
	send_request(client);
}

void client__post(struct client *client, const char *uri, const void *body, size_t size)
{
	const struct evutil_addrinfo hints = { .ai_socktype = SOCK_STREAM,
					       .ai_protocol = IPPROTO_TCP };

	client->uri = uri;
	client->body = body;
	client->size = size;
	if (client->connection) {
		send_request(client);
		return;
	}
	client->dns = resolver__new(client->loop);
	client->lookup = evdns_getaddrinfo(client->dns, client->target->host, NULL, &hints,
					   take_addresses, client);
}

struct client *client__new(struct event_base *loop, const struct push_target *target,
			   client_done_fn done, void *context)
{
	struct client *client = xcalloc(1, sizeof(*client));

	*client = (struct client){ loop, target, done, context };
	client->outcome = must(evtimer_new(loop, report, client));
	return client;
}

void client__free(struct client *client)
{
	if (client->lookup) {
		/* evdns lets go of it only once the loop has run. */
		evdns_getaddrinfo_cancel(client->lookup);
		event_base_loop(client->loop, EVLOOP_NONBLOCK);
	}
	client__hang_up(client);
	event_free(client->outcome);
	free(client);
}
