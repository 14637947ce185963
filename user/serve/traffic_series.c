#include "user/serve/traffic_series.h"

#include <inttypes.h>

#include "user/model/traffic.h"
#include "user/serve/series.h"

/* Its key's name is its labels, as they are shown. */
struct traffic_entry {
	struct tally_entry entry;
	struct event
		total; /* only its numbers are used. Levels are those of the last whole second */
	struct event second;
	struct durations latencies;
	bool is_timed;
};

struct traffic_family {
	struct family family;
	enum event_kind kind;
	size_t offset;
};

#define PEER(member) EVENT_PEER, offsetof(struct event, peer.member)
#define ROUTE(member) EVENT_ROUTE, offsetof(struct event, route.member)

/* clang-format off */
static const struct traffic_family families[] = {
	{ { "dotnet_http_requests_total", METRIC_COUNTER, "Requests answered." }, ROUTE(count) },
	{ { "dotnet_http_server_errors_total", METRIC_COUNTER, "Responses with a status of 500 or more." },
	  ROUTE(errors) },
	{ { "dotnet_http_client_errors_total", METRIC_COUNTER, "Responses with a status from 400 to 499." },
	  ROUTE(client_errors) },
	{ { "dotnet_http_aborted_requests_total", METRIC_COUNTER,
	    "Requests whose connection ended before any response." }, ROUTE(aborted) },
	{ { "dotnet_http_request_duration_seconds", METRIC_HISTOGRAM,
	    "From the arrival of a request to the first byte of its response." }, ROUTE(latency) },
	{ { "dotnet_peer_answer_duration_seconds", METRIC_HISTOGRAM,
	    "From sending a call to the arrival of its answer." }, PEER(latency) },
	{ { "dotnet_peer_given_up_calls_total", METRIC_COUNTER,
	    "Calls whose connection the process closed before any answer." }, PEER(given_up) },
	{ { "dotnet_peer_dropped_calls_total", METRIC_COUNTER,
	    "Calls whose connection the peer ended without an answer." }, PEER(dropped) },
	{ { "dotnet_peer_connects_total", METRIC_COUNTER, "Connections made." }, PEER(connects) },
	{ { "dotnet_peer_failed_connects_total", METRIC_COUNTER, "Connects that failed." },
	  PEER(failed_connects) },
	{ { "dotnet_peer_resets_total", METRIC_COUNTER, "Connections that the peer reset." },
	  PEER(resets) },
	{ { "dotnet_peer_retransmits_total", METRIC_COUNTER, "Segments sent again." },
	  PEER(retransmits) },
	{ { "dotnet_peer_open_connections", METRIC_GAUGE, "Open connections." }, PEER(open) },
	{ { "dotnet_peer_close_wait_connections", METRIC_GAUGE, "Of those, closed by the peer." },
	  PEER(close_wait) },
	{ { "dotnet_peer_waiting_connections", METRIC_GAUGE,
	    "Connections on which nothing has arrived since a call." }, PEER(waiting) },
};
/* clang-format on */

struct traffic_series traffic_series__make(void)
{
	const struct tally_layout layout = { LABEL_COUNT_LIMIT, TALLY_FOLD_NEW_KEYS,
					     .entry_size = sizeof(struct traffic_entry) };
	struct traffic_series traffic = { .peers.layout = layout, .routes.layout = layout };

	traffic.peers.layout.others = "peer=\"" LABEL_OTHER "\"";
	traffic.routes.layout.others = "http_route=\"" LABEL_OTHER "\"";
	return traffic;
}

void traffic_series__free(struct traffic_series *traffic)
{
	tally__free(&traffic->peers);
	tally__free(&traffic->routes);
}

/* Free the result. */
static char *labels_of(const struct event *event)
{
	const struct route_event *route = &event->route;
	char text[PEER_ADDRESS_SIZE], *labels = NULL;

	if (event->kind == EVENT_PEER) {
		labels__add(&labels, "peer", peer_event__address(&event->peer, text));
	} else if (route->by == BY_ROUTE) {
		labels__add(&labels, "http_request_method", route->method);
		labels__add(&labels, "http_route",
			    route->route && *route->route ? route->route : "/");
	} else {
		snprintf(text, sizeof(text), "%" PRId64, route->port);
		labels__add(&labels, "protocol", enum__name(protocol_names, route->protocol));
		labels__add(&labels, "server_port", route->port < 0 ? "unix" : text);
	}
	return labels;
}

static int64_t *number_at(const struct event *event, size_t offset)
{
	return (int64_t *)((char *)event + offset);
}

static void add_event(struct tally *tally, const struct event *event)
{
	const struct latency *latency = traffic__latency(event);
	const char *pairs = latency->histogram;
	char *labels = labels_of(event);
	struct traffic_entry *entry = tally__add(tally, (struct tally_key){ .name = labels }, 1);

	if (entry->entry.weight == 1)
		entry->total = entry->second = event__make(event->kind, 0, NULL);
	for (const struct traffic_family *at = families; at < families + ARRAY_SIZE(families);
	     at++) {
		int64_t *sum =
			number_at(at->family.type == METRIC_GAUGE ? &entry->second : &entry->total,
				  at->offset);

		if (at->kind == event->kind && at->family.type != METRIC_HISTOGRAM)
			*sum = aggregate(AGGREGATE_SUM, *sum, *number_at(event, at->offset));
	}
	for (int64_t ns, count; histogram__next_encoded(&pairs, &ns, &count);)
		durations__count(&entry->latencies, ns, count);
	total__add(&entry->latencies.sum_ns, latency->total_ns);
	entry->is_timed |= latency->histogram != NULL;
	free(labels);
}

/* A peer that sent no event in this second has no connections. */
static void end_second(struct tally *peers)
{
	tally_for_each(struct traffic_entry, entry, peers) {
		for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
			if (families[i].family.type != METRIC_GAUGE)
				continue;
			*number_at(&entry->total, families[i].offset) =
				MAX(*number_at(&entry->second, families[i].offset), 0);
			*number_at(&entry->second, families[i].offset) = 0;
		}
	}
}

void traffic_series__add(struct traffic_series *traffic, const struct event *event)
{
	if (event->kind == EVENT_COUNTERS)
		end_second(&traffic->peers);
	else if (event->kind == EVENT_PEER)
		add_event(&traffic->peers, event);
	else if (event->kind == EVENT_ROUTE)
		add_event(&traffic->routes, event);
}

static const struct tally *entries_of(const struct traffic_family *family,
				      const struct series *series)
{
	return family->kind == EVENT_PEER ? &series->traffic.peers : &series->traffic.routes;
}

static void write_series(const struct traffic_family *family, const struct series *series,
			 FILE *out)
{
	if (series->exited != UNKNOWN && family->family.type == METRIC_GAUGE)
		return;
	tally_for_each(struct traffic_entry, entry, entries_of(family, series)) {
		char *labels = xasprintf("%s,%s", series->labels, entry->entry.key.name);

		if (family->family.type != METRIC_HISTOGRAM)
			family__write(&family->family, out, labels, NULL,
				      *number_at(&entry->total, family->offset));
		else if (entry->is_timed)
			family__write_durations(&family->family, out, labels, &entry->latencies);
		free(labels);
	}
}

void traffic_series__write_all(const struct series *all, FILE *out)
{
	for (const struct traffic_family *at = families; at < families + ARRAY_SIZE(families);
	     at++) {
		family__write_header(&at->family, out);
		for (const struct series *series = all; series; series = series->hh.next)
			write_series(at, series, out);
	}
}
