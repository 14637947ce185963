#include "user/cmd/routes_table.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "user/model/event_json.h"

#define ROUTE_ROWS 8192
#define ROUTES_SHOWN 30
#define COLUMNS "%9s %7s %6s %6s %7s %7s %7s %7s  "

struct traffic_table routes_table__make(void)
{
	return traffic_table__make(EVENT_ROUTE, ROUTE_ROWS);
}

static struct short_text rate_of(int64_t count, int64_t ns)
{
	struct short_text out = { "-" };
	double rate = (double)count * NS_PER_SEC / (double)MAX(ns, 1);

	if (count >= 0 && ns > 0)
		snprintf(out.text, sizeof(out.text), "%.*f", rate < 100, rate);
	return out;
}

static void print_route(const struct route_event *route)
{
	char *label = route_event__label(route);

	printf(COLUMNS, units__count(route->count).text,
	       rate_of(route->count, route->interval_ns).text, units__count(route->errors).text,
	       units__count(route->client_errors).text, units__count(route->aborted).text,
	       units__duration(route->latency.p50_ns).text,
	       units__duration(route->latency.p99_ns).text, units__duration(route->max_ns).text);
	text__print(stdout, label);
	puts(route->by == BY_PATH ? " (a path)" : "");
	if (route->by == BY_PORT)
		printf("    by port: %s\n", route_event__why_by_port(route));
	free(label);
}

static size_t count_rows(const struct traffic_table *table, const struct process *process)
{
	size_t count = 0;

	tally_for_each(struct traffic_row, row, &table->rows)
		count += row->sum->process == process;
	return count;
}

static void print_process(const struct traffic_table *table, const struct tally_entry *watched,
			  size_t rows)
{
	const struct process *process = watched->key.process;
	size_t shown = 0;

	text__print(stdout, process->name);
	printf(" (%" PRId64 "): %s in %s\n\n", process->pid,
	       rows ? "requests that ended" : "no request ended",
	       units__duration(watched->weight).text);
	if (!rows)
		return;
	printf(COLUMNS "ROUTE\n", "COUNT", "REQ/s", "5XX", "4XX", "ABORTED", "P50", "P99", "MAX");
	tally_for_each(struct traffic_row, row, &table->rows)
		if (row->sum->process == process && shown++ < ROUTES_SHOWN)
			print_route(&row->sum->route);
	if (rows > ROUTES_SHOWN)
		printf("(%zu more; --json has them all)\n", rows - ROUTES_SHOWN);
	putchar('\n');
}

void routes_table__print(struct traffic_table *table, bool as_json, bool shows_idle)
{
	traffic_table__settle(table);
	if (table->left_out)
		log__warn("only the first %d routes are shown.", ROUTE_ROWS);
	tally_for_each(struct traffic_row, row, &table->rows)
		if (as_json)
			event_json__print(stdout, row->sum);
	tally_for_each(struct tally_entry, watched, &table->watched) {
		size_t rows = count_rows(table, watched->key.process);

		if (!as_json && (rows || shows_idle))
			print_process(table, watched, rows);
	}
}
