/* Throws by type and site. */
#include "user/tui/pane.h"

enum {
	RATE,
	COUNT,
	TYPE,
	SITE,
	MESSAGE,
	EXCEPTION_COLUMNS
};

static const struct column columns[EXCEPTION_COLUMNS] = {
	[RATE] = { "EXC/s", UNIT_RATE, 5, 0, "throws a second, rethrows included" },
	[COUNT] = { "COUNT", UNIT_COUNT, 5, 1, "throws since top started" },
	[TYPE] = { "TYPE", UNIT_TEXT, 26, 0, "type of the exception", COLUMN_NAME },
	[SITE] = { "SITE", UNIT_TEXT, 26, 1, "the method that threw", COLUMN_NAME },
	[MESSAGE] = { "LAST MESSAGE", UNIT_TEXT, 20, 2, "of the latest one", COLUMN_OPTIONAL },
};

static void fill(struct table *table, const struct watched *watched)
{
	const struct rolling_tally *rolling = &watched->tallies[TALLY_EXCEPTIONS];

	rolling_tally_for_each(entry, rolling) {
		struct cell *cells;

		if (!entry->count.total) /* its count comes at the end of the second */
			continue;
		cells = table__add_row(table, entry->base.hash, entry)->cells;
		cells[RATE].number = rolling_tally__rate(rolling, &entry->count);
		cells[RATE].style =
			pane__style_from(cells[RATE].number, thresholds_default.exception_rate);
		cells[COUNT].number = entry->count.total;
		cells[TYPE].text = entry->base.key.name;
		cells[SITE] = pane__site_cell(entry->base.key.detail);
		cells[MESSAGE].text = entry->last_text;
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	const struct rolling_entry *entry = row->item;

	pane__draw_field(pen, "type", entry->base.key.name);
	pane__draw_field(pen, "message", entry->last_text);
	if (!entry->last_stack)
		pane__draw_field(pen, "site", entry->base.key.detail);
	return entry->last_stack;
}

const struct pane exceptions_pane = {
	.title = "Exceptions",
	.about = "Throws by type and site. Stacks are taken only while this pane is open.",
	.when_empty = "No exception yet.",
	.subject = SUBJECT_EXCEPTIONS,
	.extra = { 0, SUBJECT_EXCEPTIONS },
	.layout = { columns, EXCEPTION_COLUMNS, RATE, COUNT },
	.fill = fill,
	.explain = explain,
};
