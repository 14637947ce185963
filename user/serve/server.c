#include "user/serve/server.h"

#include <inttypes.h>

#include "base/clock.h"
#include "user/serve/healthz.h"
#include "user/serve/metrics_page.h"
#include "user/serve/own_cost.h"
#include "user/serve/pull.h"

struct server {
	const struct server_options *options;
	struct event_base *loop;
	struct http *http;
	struct metrics *metrics;
	struct metrics_page page;
	struct pulls *pulls;
	struct push *push;     /* may be NULL */
	struct flight *flight; /* may be NULL */

	struct source *source;
	int state;
	int64_t now;
	bool (*is_done)(void *context);
	void *context;
};

static void write_metrics(void *context, FILE *out)
{
	const struct server *server = context;

	metrics__write(server->metrics, out);
	own_cost__write(out);
	if (server->push)
		push__write_metrics(server->push, out);
	if (server->flight)
		flight__write_metrics(server->flight, out);
}

static bool open_flight(struct server *server)
{
	const struct server_options *options = server->options;
	char *problem = NULL;

	if (options->flight_need == FLIGHT_OFF)
		return true;
	server->flight = flight__open(&options->flight, &problem);
	if (problem && options->flight_need == FLIGHT_REQUIRED)
		log__error("%s.", problem);
	else if (problem)
		log__warn("the flight recorder is off: %s.", problem);
	free(problem);
	return server->flight || options->flight_need != FLIGHT_REQUIRED;
}

static void log_libevent(int severity UNUSED, const char *message)
{
	log__debug("libevent: %s", message);
}

struct server *server__open(struct server_options *options)
{
	struct server *server = xcalloc(1, sizeof(*server));

	event_set_log_callback(log_libevent);
	server->options = options;
	server->loop = must(event_base_new());
	server->http = http__open(server->loop, &options->address);
	if (!server->http || !open_flight(server)) {
		server__close(server);
		return NULL;
	}

	server->metrics = metrics__new(&options->metrics);
	server->page = (struct metrics_page){ write_metrics, server };
	metrics_page__route(&server->page, server->http);
	healthz__route(server->http);
	server->pulls = pulls__new(server->http, options->sample_hz);
	if (options->push.target.host)
		server->push = push__new(server->loop, &options->push, options->sample_hz);
	return server;
}

void server__close(struct server *server)
{
	pulls__free(server->pulls);
	http__close(server->http);
	if (server->flight)
		flight__finish(server->flight, server->now);
	if (server->push)
		push__finish(server->push, server->now);

	flight__close(server->flight);
	push__free(server->push);
	metrics_page__release(&server->page);
	metrics__free(server->metrics);
	event_base_free(server->loop);
	free(server);
}

/* Brief losses are only counted in /metrics. A lasting one is logged with its reason. */
static void log_blind_spot(const struct event *event)
{
	const struct lost_event *lost = &event->lost;

	if (event->process && lost->count == UNKNOWN && lost->duration_ns == UNKNOWN)
		log__warn("cannot see %s in %s (%" PRId64 "): %s", lost->what, event->process->name,
			  event->process->pid, lost->reason ?: "no reason is known");
}

static void handle(void *context, const struct event *event)
{
	struct server *server = context;

	if (event->kind == EVENT_LOST)
		log_blind_spot(event);
	metrics__handle(server->metrics, event);
	pulls__handle(server->pulls, event);
	if (server->push)
		push__handle(server->push, event);
	if (server->flight)
		flight__handle(server->flight, event);
}

struct event_sink server__sink(struct server *server)
{
	return (struct event_sink){ handle, server };
}

static void poll_source(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct server *server = context;

	server->state = server->source->ops->poll(server->source, 0);
	server->now = server->source->ops->now(server->source);
	if (server->state != SOURCE_MORE || server->is_done(server->context))
		event_base_loopbreak(server->loop);
}

static void tick(evutil_socket_t fd, short what, void *context)
{
	struct server *server = context;

	poll_source(fd, what, server);
	http__tick(server->http);
	metrics__tick(server->metrics, server->now);
	metrics_page__tick(&server->page);
	pulls__tick(server->pulls);
	if (server->push)
		push__tick(server->push, server->now);
	if (server->flight)
		flight__tick(server->flight, server->now);
}

static void announce(const struct server *server)
{
	const struct server_options *options = server->options;

	if (server->flight)
		log__info("recordings go to %s", flight__folder(server->flight));
	if (server->push)
		log__info("pushing profiles to http://%s%s", options->push.target.authority,
			  options->push.target.path);
	log__info("serving http://%s/metrics", address__text(&options->address).text);
}

int server__run(struct server *server, struct source *source, bool (*is_done)(void *context),
		void *context)
{
	struct watch *urgent = must(
		event_new(server->loop, source->fd, EV_READ | EV_PERSIST, poll_source, server));
	struct watch *timer = must(event_new(server->loop, -1, EV_PERSIST, tick, server));

	server->source = source;
	server->is_done = is_done;
	server->context = context;
	if (source->fd >= 0)
		event_add(urgent, NULL);
	event_add(timer, &(struct timeval){ .tv_usec = SOURCE_POLL_MS * NS_PER_MS / NS_PER_US });
	announce(server);
	event_base_dispatch(server->loop);

	event_free(timer);
	event_free(urgent);
	server->source = NULL;
	return server->state;
}
