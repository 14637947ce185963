/* Two panes: the pending async calls, and the requests in flight. */
#include "user/tui/pane.h"

enum {
	COUNT,
	ROUTE,
	WAIT,
	WHERE,
	AWAIT_COLUMNS,
	OLDEST = AWAIT_COLUMNS,
	GONE,
	REQUEST_COLUMNS
};

static const struct column columns[REQUEST_COLUMNS] = {
	[COUNT] = { "COUNT", UNIT_COUNT, 5, 0, "how many wait at this place" },
	[ROUTE] = { "ROUTE", UNIT_TEXT, 16, 1, "method and template of their requests",
		    COLUMN_OPTIONAL },
	[WAIT] = { "WAITING FOR", UNIT_TEXT, 24, 0, "what their innermost call waits for" },
	[WHERE] = { "WHERE", UNIT_TEXT, 24, 2, "the app's innermost method", COLUMN_NAME },
	[OLDEST] = { "OLDEST", UNIT_DURATION, 6, 1, "age of the oldest" },
	[GONE] = { "GONE", UNIT_COUNT, 4, 3, "those whose client has gone" },
};

static void lead(struct pen *pen, const struct chain_look *look)
{
	const char *warning = look->failure
				      ?: look->summary ? look->summary->chains.incomplete
						       : NULL;

	if (warning)
		pen__paragraph(pen, STYLE_WARNING, warning);
}

static uint64_t key_of(const struct chain_group *group, const char *route)
{
	const char *wait = group->wait->text ?: "";

	return hash_bytes(hash_bytes(group->place, wait, strlen(wait)), route, strlen(route));
}

static void fill(struct table *table, const struct chain_look *look)
{
	char route[ROUTE_LABEL_SIZE];

	vec_for_each(group, &look->groups) {
		const struct frame *where = group->own ?: stack__app_frame(group->first->stack);
		struct cell *cells;

		if (group->is_idle)
			continue;
		route__label(route, group->request_method, group->route);
		cells = table__add_row(table, key_of(group, route), group)->cells;
		cells[COUNT].number = (double)group->count;
		cells[ROUTE].text =
			group->request_method ? table__keep(table, xstrdup(route)) : NULL;
		cells[WAIT].text = group->wait->text;
		cells[WHERE].text = where ? where->name : NULL;
		cells[OLDEST].number = (double)group->oldest_ns;
		cells[GONE].number = (double)group->gone_count;
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	const struct chain_group *group = row->item;

	pane__draw_field(pen, "seen at", format__clock(group->first->time).text);
	pane__draw_field(pen, "waits for", group->wait->text);
	return group->first->stack;
}

static void lead_awaits(struct pen *pen, const struct watched *watched)
{
	lead(pen, &watched->awaits);
}

static void fill_awaits(struct table *table, const struct watched *watched)
{
	fill(table, &watched->awaits);
}

static void lead_requests(struct pen *pen, const struct watched *watched)
{
	lead(pen, &watched->requests);
}

static void fill_requests(struct table *table, const struct watched *watched)
{
	fill(table, &watched->requests);
}

const struct pane awaits_pane = {
	.title = "Awaits",
	.about = "Pending async calls, read about once a second while this pane is open.",
	.when_empty = "No look has found a pending call yet, besides the libraries' idle ones.",
	.subject = SUBJECT_AWAITS,
	.extra = { SUBJECT_AWAITS, 0 },
	.layout = { columns, AWAIT_COLUMNS, COUNT, WAIT },
	.lead = lead_awaits,
	.fill = fill_awaits,
	.explain = explain,
};

const struct pane in_flight_pane = {
	.title = "In flight",
	.about = "Requests in Kestrel, read about once a second while this pane is open.",
	.when_empty = "No request has been found in flight.",
	.subject = SUBJECT_REQUESTS,
	.extra = { SUBJECT_REQUESTS, 0 },
	.layout = { columns, REQUEST_COLUMNS, COUNT, OLDEST },
	.lead = lead_requests,
	.fill = fill_requests,
	.explain = explain,
};
