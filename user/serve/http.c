#include "user/serve/http.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "user/serve/connections.h"

#define HEADERS_LIMIT 16384
#define SILENCE_LIMIT_SECONDS 30
#define ACCEPTS_PER_TICK 32

struct http {
	struct event_base *loop;
	struct evhttp *server;
	struct evconnlistener *listener;
	char *front_page;
	int accepts; /* since the last tick */
};

void http__reply(struct evhttp_request *request, int status, const char *content_type)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	struct evbuffer *body = evhttp_request_get_output_buffer(request);

	evhttp_add_header(headers, "Content-Type", content_type);
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(body, evbuffer_get_length(body));
	evhttp_send_reply(request, status, NULL, NULL);
}

void http__reply_text(struct evhttp_request *request, int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	evbuffer_add_vprintf(evhttp_request_get_output_buffer(request), format, args);
	va_end(args);
	http__reply(request, status, "text/plain; charset=utf-8");
}

static void serve_front_page(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	const struct http *http = context;

	http__reply_text(request, path && !strcmp(path, "/") ? HTTP_OK : HTTP_NOTFOUND, "%s",
			 http->front_page);
}

/* The listener rests until the next tick after a flood, or when descriptors have run out. */
static void rest(struct evconnlistener *listener, void *context UNUSED)
{
	evconnlistener_disable(listener);
}

static struct bufferevent *accept_client(struct event_base *loop, void *context)
{
	struct bufferevent *stream = bufferevent_socket_new(loop, -1, 0);
	struct http *http = context;

	if (++http->accepts >= ACCEPTS_PER_TICK)
		rest(http->listener, NULL);
	/* libevent goes on reading while it writes a reply. */
	if (stream)
		bufferevent_setwatermark(stream, EV_READ, 0, 2L * HEADERS_LIMIT);
	return stream;
}

static const char *remedy(int err, const union address *address)
{
	if (err == -EADDRINUSE && address__port(address) == DEFAULT_PORT)
		return "It is also the default port of OpenTelemetry's Prometheus exporter; "
		       "'clrbpf doctor' says who has it. Choose another port with --listen.";
	if (err == -EADDRINUSE)
		return "Is another 'clrbpf serve' running? Choose another port with --listen.";
	if (err == -EADDRNOTAVAIL)
		return "Give --listen an address of this host.";
	return "Choose another address with --listen.";
}

struct http *http__open(struct event_base *loop, union address *address)
{
	int fd = address__listen(address);
	struct http *http;

	if (fd < 0) {
		log__error("cannot listen on %s: %s. %s", address__text(address).text,
			   strerror(-fd), remedy(fd, address));
		return NULL;
	}
	http = xcalloc(1, sizeof(*http));
	http->loop = loop;
	http->front_page = xasprintf("clrbpf %s\n\n", clrbpf_version);
	http->server = must(evhttp_new(loop));
	http->listener = must(evconnlistener_new(
		loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd));
	must(evhttp_bind_listener(http->server, http->listener));
	evconnlistener_set_error_cb(http->listener, rest);

	evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
	evhttp_set_max_headers_size(http->server, HEADERS_LIMIT);
	evhttp_set_max_body_size(http->server, 0);
	evhttp_set_timeout(http->server, SILENCE_LIMIT_SECONDS);
	evhttp_set_bevcb(http->server, accept_client, http);
	evhttp_set_gencb(http->server, serve_front_page, http);
	return http;
}

void http__close(struct http *http)
{
	if (!http)
		return;
	evhttp_free(http->server);
	free(http->front_page);
	free(http);
}

void http__route(struct http *http, const char *path, const char *summary, http_handler_fn handler,
		 void *context)
{
	char *shorter = http->front_page;

	evhttp_set_cb(http->server, path, handler, context);
	http->front_page = xasprintf("%s%-22s %s\n", shorter, path, summary);
	free(shorter);
}

void http__tick(struct http *http)
{
	connections__prune(http->loop, evconnlistener_get_fd(http->listener));
	http->accepts = 0;
	evconnlistener_enable(http->listener);
}
