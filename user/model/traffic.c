#include "user/model/traffic.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Past this share of overlapped replies, the timed ones are no fair sample. */
#define OVERLAP_TOLERANCE 10

static char *settle_latency(struct latency *latency, const struct histogram *latencies)
{
	char *text = histogram__encode(latencies);

	latency->p50_ns = histogram__percentile(latencies, 50);
	latency->p99_ns = histogram__percentile(latencies, 99);
	latency->histogram = text;
	return text;
}

static char *settle_peer(struct peer_event *peer, const struct histogram *latencies)
{
	peer->unanswered = aggregate(AGGREGATE_SUM, peer->waiting,
				     aggregate(AGGREGATE_SUM, peer->given_up, peer->dropped));
	peer->multiplexed = peer->protocol == PROTOCOL_HTTP2 ||
			    peer->overlapped > MAX(peer->answers, 0) / OVERLAP_TOLERANCE;
	if (!peer->multiplexed)
		return settle_latency(&peer->latency, latencies);
	peer->overlapped = aggregate(AGGREGATE_SUM, peer->overlapped, peer->answers);
	peer->answers = UNKNOWN;
	peer->latency = (struct latency){ UNKNOWN, UNKNOWN, UNKNOWN };
	return NULL;
}

char *traffic__settle(struct event *event, const struct histogram *latencies)
{
	return event->kind == EVENT_PEER ? settle_peer(&event->peer, latencies)
					 : settle_latency(&event->route.latency, latencies);
}

const struct latency *traffic__latency(const struct event *event)
{
	return event->kind == EVENT_PEER ? &event->peer.latency : &event->route.latency;
}

const char *peer_event__address(const struct peer_event *peer, char out[PEER_ADDRESS_SIZE])
{
	const char *address = peer->address && *peer->address ? peer->address : "?";

	if (peer->port < 0)
		snprintf(out, PEER_ADDRESS_SIZE, "%s", address);
	else
		snprintf(out, PEER_ADDRESS_SIZE,
			 strchr(address, ':') ? "[%s]:%" PRId64 : "%s:%" PRId64, address,
			 peer->port);
	return out;
}

char *peer_event__label(const struct peer_event *peer)
{
	char address[PEER_ADDRESS_SIZE];

	peer_event__address(peer, address);
	return peer->name ? xasprintf("%s %s (%" PRId64 ")", address, peer->name, peer->pid)
			  : xstrdup(address);
}

int64_t peer_event__time_spent(const struct peer_event *peer)
{
	int64_t ns = 0;

	total__add(&ns, peer->multiplexed == true ? peer->longest_wait_ns : peer->latency.total_ns);
	total__add(&ns, peer->given_up_ns);
	total__add(&ns, peer->connect_ns);
	total__add(&ns, peer->oldest_wait_ns);
	return ns;
}

struct tally_key route_event__key(const struct route_event *route, const struct process *process)
{
	uint64_t id =
		(uint64_t)route->port << 16 | (uint8_t)route->protocol << 8 | (uint8_t)route->by;

	return (struct tally_key){ process, .name = route->route, .detail = route->method,
				   .id = (int64_t)id };
}

char *route_event__label(const struct route_event *route)
{
	const char *protocol = enum__name(protocol_names, route->protocol) ?: "?";

	if (route->route)
		return xasprintf("%s %s", route->method ?: "*", *route->route ? route->route : "/");
	if (route->port < 0)
		return xasprintf("no port, %s", protocol);
	return xasprintf("port %" PRId64 ", %s", route->port, protocol);
}

const char *route_event__why_by_port(const struct route_event *route)
{
	if (route->route)
		return NULL;
	if (route->protocol == PROTOCOL_TLS)
		return "TLS hides paths and statuses, so these are round trips; 'requests --tls' "
		       "reads inside it";
	if (route->protocol != PROTOCOL_HTTP2)
		return "requests that fit none of the route templates that are known";
	return route->count < 0
		       ? "HTTP/2 inside TLS: its requests cannot be told apart"
		       : "HTTP/2 compresses paths and statuses, so requests are only counted";
}
