/* Sampled allocation by type and site. */
#include "user/tui/pane.h"

enum {
	RATE,
	BYTES,
	SAMPLES,
	TYPE,
	SITE,
	ALLOCATION_COLUMNS
};

static const struct column columns[ALLOCATION_COLUMNS] = {
	[RATE] = { "ALLOC/s", UNIT_BYTES, 5, 0, "bytes a second, estimated from samples" },
	[BYTES] = { "BYTES", UNIT_BYTES, 5, 1, "in all, while this pane was open" },
	[SAMPLES] = { "SAMPLES", UNIT_COUNT, 5, 2, "the samples behind that" },
	[TYPE] = { "TYPE", UNIT_TEXT, 24, 0, "type of the objects", COLUMN_NAME },
	[SITE] = { "SITE", UNIT_TEXT, 24, 1, "the app's method that allocated them", COLUMN_NAME },
};

static void fill(struct table *table, const struct watched *watched)
{
	const struct rolling_tally *rolling = &watched->tallies[TALLY_ALLOCATIONS];

	rolling_tally_for_each(entry, rolling) {
		struct cell *cells = table__add_row(table, entry->base.hash, entry)->cells;

		cells[RATE].number = rolling_tally__rate(rolling, &entry->amount);
		cells[BYTES].number = entry->amount.total;
		cells[SAMPLES].number = entry->count.total;
		cells[TYPE].text = entry->base.key.name;
		cells[SITE] = pane__site_cell(entry->base.key.detail);
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	const struct rolling_entry *entry = row->item;

	pane__draw_field(pen, "type", entry->base.key.name);
	return entry->last_stack;
}

const struct pane allocations_pane = {
	.title = "Alloc",
	.about = "Allocation by type and site. Samples are taken only while this pane is open.",
	.when_empty = "No sample yet. They begin at the next collection.",
	.subject = SUBJECT_ALLOC,
	.extra = { SUBJECT_ALLOC, SUBJECT_ALLOC },
	.layout = { columns, ALLOCATION_COLUMNS, RATE, BYTES },
	.fill = fill,
	.explain = explain,
};
