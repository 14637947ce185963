/* The fields of EVENT_PEER and EVENT_ROUTE that follow from the others. */
#pragma once

#include "user/model/event.h"
#include "user/model/histogram.h"
#include "user/model/tally.h"

#define PEER_ADDRESS_SIZE 160

/* Fills in those of either kind. Free the result, which the event points to, after its use. */
char *traffic__settle(struct event *event, const struct histogram *latencies);

/* The latency of either kind. */
const struct latency *traffic__latency(const struct event *event);

/* "10.0.0.7:5432", "[::1]:80" or a Unix socket's path. Returns @out. */
const char *peer_event__address(const struct peer_event *peer, char out[PEER_ADDRESS_SIZE]);
/* The same, and then "postgres (812)" if it is on this host. Free the result. */
char *peer_event__label(const struct peer_event *peer);
/* The time that the process is known to have waited for it, summed over calls. */
int64_t peer_event__time_spent(const struct peer_event *peer);

/* What tells it from the others. */
struct tally_key route_event__key(const struct route_event *route, const struct process *process);
/* "GET /orders/{id}", or "port 8080, tls". Free the result. */
char *route_event__label(const struct route_event *route);
/* NULL if it has a route. */
const char *route_event__why_by_port(const struct route_event *route);
