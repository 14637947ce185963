/* The kernel reports each request that ends. Once a second, their sums become events. */
#include "user/capture/trace_routes.h"

#include "base/clock.h"
#include "user/capture/route_counts.h"
#include "user/capture/socket_hooks.h"
#include "user/capture/tracer.h"

#define WHAT "routes"

#define COMMON_PROGRAMS "routes_segment", "routes_state", NULL

static const char *const *choose_programs(void)
{
	static const char *const tracepoints[] = { "routes_send", "routes_receive",
						   "routes_readable", COMMON_PROGRAMS };
	static const char *const functions[] = {
		"routes_send_tcp",	"routes_send_unix",    "routes_receive_inet",
		"routes_receive_inet6", "routes_receive_unix", "routes_readable_any",
		COMMON_PROGRAMS,
	};

	return socket_hooks__are_tracepoints() ? tracepoints : functions;
}

static struct route_counts *counts_of(struct target *target)
{
	if (!target->routes)
		target->routes = route_counts__new(false);
	return target->routes;
}

void routes__learn(struct target *target, const struct event *endpoint)
{
	route_counts__learn(counts_of(target), endpoint->endpoint.method, endpoint->endpoint.route);
}

static void routes_turned(struct target *target, bool on)
{
	target->wire->routes_epoch += on;
}

static void on_request(struct target *target, const struct wire_header *record)
{
	route_counts__add(counts_of(target), (const void *)record);
}

static void send_event(void *capture, const struct event *event)
{
	capture__send(capture, event);
}

static void send_routes(struct target *target, const struct wire_totals *change,
			struct counters_event *counters)
{
	struct event blank = target__event(target, EVENT_ROUTE, target->counted_at);

	if (change->requests_unsent)
		target__lost(target, WHAT, (int64_t)change->requests_unsent, target->counted_at,
			     "requests came faster than clrbpf read them, and are not counted");
	blank.route.interval_ns = clock__monotonic() - target->counted_at;
	route_counts__send(counts_of(target), &blank,
			   &(struct event_sink){ send_event, target->capture }, counters);
}

static void forget_routes(struct target *target)
{
	route_counts__free(target->routes);
}

const struct tracer route_tracer = {
	.subject = SUBJECT_ROUTES,
	.what = WHAT,
	.choose_programs = choose_programs,
	.problem = socket_hooks__problem,
	.turned = routes_turned,
	.record = on_request,
	.count = send_routes,
	.forget = forget_routes,
};
