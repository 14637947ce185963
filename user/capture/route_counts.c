#include "user/capture/route_counts.h"

#include <string.h>

#include "user/model/tally.h"
#include "user/model/traffic.h"
#include "user/routing/router.h"

#define HELD_BYTES_LIMIT (32 << 20)
#define ROW_LIMIT 1024 /* in one second; then requests count by port */
#define PATH_ROW_LIMIT 256
#define LINE_AT offsetof(struct wire_request, line)

#define HTTP_CLIENT_ERROR 400
#define HTTP_NOT_FOUND 404
#define HTTP_METHOD_NOT_ALLOWED 405
#define HTTP_SERVER_ERROR 500

struct route_row {
	struct tally_entry entry;
	struct route_event route;
	struct histogram latencies;
};

struct route_counts {
	bool shows_paths, holds;
	struct router *router;
	struct tally rows;
	VEC(struct wire_request *) held;
	size_t held_bytes;
	int64_t count, errors, unexplained;
	bool saw_any; /* ever */
	bool saw_status, saw_uncountable;
};

struct route_counts *route_counts__new(bool shows_paths)
{
	struct route_counts *counts = xcalloc(1, sizeof(*counts));

	counts->shows_paths = shows_paths;
	counts->router = router__new();
	counts->rows.layout =
		(struct tally_layout){ 2 * ROW_LIMIT, .entry_size = sizeof(struct route_row) };
	return counts;
}

void route_counts__free(struct route_counts *counts)
{
	if (!counts)
		return;
	vec_for_each(request, &counts->held)
		free(*request);
	vec__free(&counts->held);
	tally__free(&counts->rows);
	router__free(counts->router);
	free(counts);
}

bool route_counts__learn(struct route_counts *counts, const char *method, const char *route)
{
	return route && router__add(counts->router, method, route);
}

/* A client can make up any, and each would be a series. */
static const char *standard_method(const char *method)
{
	static const char *const methods[] = { "GET",  "POST",	  "PUT",   "DELETE", "PATCH",
					       "HEAD", "OPTIONS", "TRACE", "CONNECT" };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (!strcmp(method, methods[i]))
			return methods[i];
	return "OTHER";
}

/* Leaves @route by port if the request has neither a template nor a path to show. */
static void find_route(struct route_counts *counts, const struct wire_request *request,
		       char line[REQUEST_LINE_SIZE + 1], struct route_event *route)
{
	bool was_refused =
		request->status == HTTP_NOT_FOUND || request->status == HTTP_METHOD_NOT_ALLOWED;
	size_t size = MIN(request->line_size, REQUEST_LINE_SIZE);
	struct route_match match = { 0 };
	char *path = line;

	memcpy(line, request->line, size);
	line[size] = '\0';
	strsep(&path, " ");
	if (!path || counts->rows.entries.count >= ROW_LIMIT)
		return;
	if (!(request->flags & REQUEST_CUT))
		match = router__match(counts->router, line, path, strlen(path));
	if (match.route && (match.is_certain || !was_refused)) {
		*route = (struct route_event){ BY_ROUTE, standard_method(line), match.route,
					       UNKNOWN };
		return;
	}
	counts->unexplained += !was_refused;
	if (counts->shows_paths && counts->rows.entries.count < PATH_ROW_LIMIT)
		*route = (struct route_event){ BY_PATH, standard_method(line), path, UNKNOWN };
}

static struct route_row *row_of(struct route_counts *counts, const struct wire_request *request)
{
	struct route_event route = { BY_PORT, .port = (int64_t)request->port ?: UNKNOWN };
	char line[REQUEST_LINE_SIZE + 1];
	struct route_row *row;

	find_route(counts, request, line, &route);
	route.protocol = request->protocol - 1;
	row = tally__add(&counts->rows, route_event__key(&route, NULL), 1);
	if (row->entry.weight > 1)
		return row;
	row->route = route;
	row->route.route = row->entry.key.name;
	if (route.protocol != PROTOCOL_HTTP1)
		row->route.errors = row->route.client_errors = UNKNOWN;
	if (request->flags & REQUEST_OVERLAPPED)
		row->route.count = row->route.aborted = UNKNOWN;
	return row;
}

static void count(struct route_counts *counts, const struct wire_request *request)
{
	struct route_row *row = row_of(counts, request);
	struct route_event *route = &row->route;

	if (request->flags & REQUEST_OVERLAPPED) {
		route->count =
			aggregate(AGGREGATE_SUM, route->count, (int64_t)request->count ?: UNKNOWN);
		return;
	}
	if (request->flags & REQUEST_ABORTED) {
		route->aborted++;
		return;
	}
	route->count++;
	route->errors += request->status >= HTTP_SERVER_ERROR;
	route->client_errors +=
		request->status >= HTTP_CLIENT_ERROR && request->status < HTTP_SERVER_ERROR;
	if (request->began)
		histogram__add(&row->latencies,
			       MAX((int64_t)(request->header.time - request->began), 0));
}

bool route_counts__has_held(const struct route_counts *counts)
{
	return counts->held.count;
}

void route_counts__hold(struct route_counts *counts, bool holds)
{
	counts->holds = holds;
	if (holds)
		return;
	vec_for_each(request, &counts->held) {
		count(counts, *request);
		free(*request);
	}
	vec__free(&counts->held);
	counts->held_bytes = 0;
}

static void add_to_totals(struct route_counts *counts, const struct wire_request *request)
{
	counts->saw_any = true;
	if (request->flags & REQUEST_OVERLAPPED) {
		counts->count += request->count;
		counts->saw_uncountable |= !request->count;
	} else if (!(request->flags & REQUEST_ABORTED)) {
		counts->count++;
		counts->errors += request->status >= HTTP_SERVER_ERROR;
		counts->saw_status |= request->status;
	}
}

void route_counts__add(struct route_counts *counts, const struct wire_request *request)
{
	size_t size = LINE_AT + MIN(request->line_size, REQUEST_LINE_SIZE);

	add_to_totals(counts, request);
	if (!counts->holds || !request->line_size || counts->held_bytes >= HELD_BYTES_LIMIT) {
		count(counts, request);
		return;
	}
	vec__push(&counts->held, memcpy(xcalloc(1, size), request, size));
	counts->held_bytes += size;
}

int64_t route_counts__take_unexplained(struct route_counts *counts)
{
	int64_t unexplained = counts->unexplained;

	counts->unexplained = 0;
	return unexplained;
}

void route_counts__send(struct route_counts *counts, const struct event *blank,
			const struct event_sink *sink, struct counters_event *counters)
{
	tally_for_each(struct route_row, row, &counts->rows) {
		struct event event = *blank;
		bool is_timed = row->latencies.count;
		char *text;

		event.route = row->route;
		event.route.interval_ns = blank->route.interval_ns;
		event.route.latency.total_ns = is_timed ? row->latencies.sum : UNKNOWN;
		event.route.max_ns = is_timed ? row->latencies.max : UNKNOWN;
		text = traffic__settle(&event, &row->latencies);
		event_sink__send(sink, &event);
		free(text);
	}
	tally__free(&counts->rows);

	counters->request_count =
		counts->saw_uncountable || !counts->saw_any ? UNKNOWN : counts->count;
	counters->request_errors =
		counts->saw_status || !counters->request_count ? counts->errors : UNKNOWN;
	counts->count = counts->errors = 0;
	counts->saw_status = counts->saw_uncountable = false;
}
