/* The requests that the process has answered. */
#include "user/tui/pane.h"

enum {
	RATE,
	ERRORS,
	CLIENT_ERRORS,
	ABORTED,
	P50,
	P99,
	LONGEST,
	ROUTE,
	ROUTE_COLUMNS
};

static const struct column columns[ROUTE_COLUMNS] = {
	[RATE] = { "REQ/s", UNIT_RATE, 5, 0, "requests answered a second" },
	[ERRORS] = { "5XX", UNIT_COUNT, 4, 0, "responses with a status of 500 or more" },
	[CLIENT_ERRORS] = { "4XX", UNIT_COUNT, 4, 2, "with a status from 400 to 499" },
	[ABORTED] = { "ABORTED", UNIT_COUNT, 4, 2, "the connection ended before any response" },
	[P50] = { "P50", UNIT_DURATION, 5, 0,
		  "median time from arrival to the first byte of the response" },
	[P99] = { "P99", UNIT_DURATION, 5, 1, "its 99th percentile" },
	[LONGEST] = { "MAX", UNIT_DURATION, 5, 3, "the longest" },
	[ROUTE] = { "ROUTE", UNIT_TEXT, 28, 0, "its template, or else the listening port" },
};

static void fill(struct table *table, const struct watched *watched)
{
	const struct traffic_window *window = &watched->routes;

	tally_for_each(struct traffic_row, row, &window->table.rows) {
		const struct route_event *route = &row->sum->route;
		struct cell *cells = table__add_row(table, row->entry.hash, route)->cells;

		if (route->count >= 0 && window->length_ns > 0)
			cells[RATE].number =
				(double)route->count * NS_PER_SEC / (double)window->length_ns;
		cells[ERRORS].number = (double)route->errors;
		cells[ERRORS].style = pane__style_from(cells[ERRORS].number, 1);
		cells[CLIENT_ERRORS].number = (double)route->client_errors;
		cells[ABORTED].number = (double)route->aborted;
		cells[P50].number = (double)route->latency.p50_ns;
		cells[P99].number = (double)route->latency.p99_ns;
		cells[LONGEST].number = (double)route->max_ns;
		cells[ROUTE].text = table__keep(table, route_event__label(route));
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	char *label = route_event__label(row->item);

	pane__draw_field(pen, "route", label);
	pane__draw_field(pen, "by port", route_event__why_by_port(row->item));
	free(label);
	return NULL;
}

const struct pane routes_pane = {
	.title = "Routes",
	.about = "Requests answered in the last 10 seconds. Templates are read when this pane "
		 "opens.",
	.when_empty = "It has answered no request lately.",
	.subject = SUBJECT_ROUTES,
	.extra = { SUBJECT_ENDPOINTS, 0 },
	.layout = { columns, ROUTE_COLUMNS, RATE, ERRORS },
	.fill = fill,
	.explain = explain,
};
