/* Sorts the requests of one process into routes, so that no path gets into an event unasked. */
#pragma once

#include "bpf/wire.h"
#include "user/model/event.h"

struct route_counts;

/* With @shows_paths, a path that fits no template is counted under itself and not by its port. */
struct route_counts *route_counts__new(bool shows_paths);
void route_counts__free(struct route_counts *counts);

/* False if @route is not understood. */
bool route_counts__learn(struct route_counts *counts, const char *method, const char *route);

/* While templates are on their way, requests are kept back, up to a limit. */
void route_counts__hold(struct route_counts *counts, bool holds);
bool route_counts__has_held(const struct route_counts *counts);
void route_counts__add(struct route_counts *counts, const struct wire_request *request);

/* Since this was last asked: how many requests fitted no template, yet were not refused as 404s
 * are. */
int64_t route_counts__take_unexplained(struct route_counts *counts);

/* Sends a copy of @blank, an EVENT_ROUTE, for each route, and starts again. Adds to @counters. */
void route_counts__send(struct route_counts *counts, const struct event *blank,
			const struct event_sink *sink, struct counters_event *counters);
