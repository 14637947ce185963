/* The kernel reports each request that ends. Once a second, their sums become events. */
#include "user/capture/trace_routes.h"

#include "base/clock.h"
#include "user/capture/looks.h"
#include "user/capture/route_counts.h"
#include "user/capture/socket_hooks.h"
#include "user/capture/tracer.h"

#define WHAT "routes"
/* How long requests wait for the look that they have asked for to begin. */
#define TEMPLATE_PATIENCE_NS (5 * NS_PER_SEC)
#define LAST_LOOK_PATIENCE_NS (10 * NS_PER_SEC)
/* Routes can be added at any time, but static files never fit one. So looks grow rarer. */
#define FIRST_RELOOK_NS (5 * NS_PER_SEC)
#define RELOOK_FACTOR 4

struct route_watch {
	struct route_counts *counts;
	bool has_templates, has_given_up;
	int64_t asked_at;
	int64_t looked_at, relook_after_ns;
	int64_t unreadable_templates;
};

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

static struct route_watch *watch_of(struct target *target)
{
	if (!target->routes) {
		target->routes = xcalloc(1, sizeof(*target->routes));
		target->routes->counts =
			route_counts__new(target->capture->options->chains.with_paths);
		target->routes->relook_after_ns = FIRST_RELOOK_NS;
	}
	return target->routes;
}

void routes__learn(struct target *target, const struct event *endpoint)
{
	struct route_watch *watch = watch_of(target);

	watch->has_templates = true;
	watch->looked_at = clock__monotonic();
	watch->unreadable_templates += !route_counts__learn(
		watch->counts, endpoint->endpoint.method, endpoint->endpoint.route);
}

static bool awaits_templates(const struct target *target)
{
	return target__interest(target).subjects & SUBJECT_ENDPOINTS &&
	       !(target->routes && (target->routes->has_templates || target->routes->has_given_up));
}

static void release_held(struct target *target, int64_t now)
{
	struct route_watch *watch = watch_of(target);

	/* Routes are built during the first request, so only a look after that can rule them out.
	 */
	if (route_counts__has_held(watch->counts) && !watch->has_templates &&
	    !looks__is_running(target, LOOK_ENDPOINTS)) {
		if (!watch->asked_at)
			target->next_look[LOOK_ENDPOINTS] = watch->asked_at = now;
		watch->has_given_up = now - watch->asked_at > TEMPLATE_PATIENCE_NS;
	}
	route_counts__hold(watch->counts, awaits_templates(target));
}

static void look_again_if_due(struct target *target, int64_t now)
{
	struct route_watch *watch = target->routes;

	if (!route_counts__take_unexplained(watch->counts) || !watch->has_templates ||
	    now - watch->looked_at < watch->relook_after_ns)
		return;
	watch->looked_at = now;
	watch->relook_after_ns *= RELOOK_FACTOR;
	target->next_look[LOOK_ENDPOINTS] = now;
}

/* A short run must not end with its requests unsorted, for want of a look that is nearly done. */
static void finish_routes(struct capture *capture)
{
	int64_t deadline = clock__monotonic() + LAST_LOOK_PATIENCE_NS;

	capture__drain_events(capture);
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		if (!awaits_templates(target) || !route_counts__has_held(watch_of(target)->counts))
			continue;
		/* One that is running may have begun before the routes were built. */
		for (int looks = 0; looks < 2 && awaits_templates(target); looks++) {
			if (!looks__is_running(target, LOOK_ENDPOINTS))
				target->next_look[LOOK_ENDPOINTS] = 0;
			looks__wait(target, LOOK_ENDPOINTS, deadline);
		}
	}
}

static void routes_turned(struct target *target, bool on)
{
	target->wire->routes_epoch += on;
}

static void on_request(struct target *target, const struct wire_header *record)
{
	struct route_counts *counts = watch_of(target)->counts;
	const struct wire_request *request = (const void *)record;

	/* It is seen from inside as well, and would count twice. */
	if (request->protocol == WIRE_TLS && target->counted_subjects & SUBJECT_TLS)
		return;
	route_counts__hold(counts, awaits_templates(target));
	route_counts__add(counts, request);
}

static void send_event(void *capture, const struct event *event)
{
	capture__send(capture, event);
}

static void send_routes(struct target *target, const struct wire_totals *change,
			struct counters_event *counters)
{
	struct event blank = target__event(target, EVENT_ROUTE, target->counted_at);
	struct route_watch *watch = watch_of(target);
	int64_t now = clock__monotonic();

	if (change->requests_unsent)
		target__lost(target, WHAT, (int64_t)change->requests_unsent, target->counted_at,
			     "requests came faster than clrbpf read them, and are not counted");
	release_held(target, now);
	if (watch->unreadable_templates)
		target__lost(
			target, WHAT, watch->unreadable_templates, 0,
			"route templates were not understood, so their requests count elsewhere");
	watch->unreadable_templates = 0;
	blank.route.interval_ns = now - target->counted_at;
	route_counts__send(watch->counts, &blank,
			   &(struct event_sink){ send_event, target->capture }, counters);
	look_again_if_due(target, now);
}

static void forget_routes(struct target *target)
{
	if (target->routes)
		route_counts__free(target->routes->counts);
	free(target->routes);
}

const struct tracer route_tracer = {
	.subject = SUBJECT_ROUTES,
	.what = WHAT,
	.choose_programs = choose_programs,
	.problem = socket_hooks__problem,
	.turned = routes_turned,
	.record = on_request,
	.finish = finish_routes,
	.count = send_routes,
	.forget = forget_routes,
};
