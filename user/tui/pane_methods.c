/* The hottest methods, from CPU samples. */
#include "user/tui/pane.h"

#define BAR_WIDTH 10

enum {
	SELF,
	BAR,
	OWN,
	TOTAL,
	METHOD,
	MODULE,
	METHOD_COLUMNS
};

static const struct column columns[METHOD_COLUMNS] = {
	[SELF] = { "SELF%", UNIT_PERCENT, 4, 0, "share of the samples that were in it" },
	[BAR] = { "", UNIT_GRAPH, 0, 2 },
	[OWN] = { "OWN%", UNIT_PERCENT, 4, 1,
		  "in this method of the app, or in framework code that it called" },
	[TOTAL] = { "TOTAL%", UNIT_PERCENT, 4, 0, "in it, or in anything that it called" },
	[METHOD] = { "METHOD", UNIT_TEXT, 50, 0, "the method or native function", COLUMN_NAME },
	[MODULE] = { "MODULE", UNIT_TEXT, 20, 3, "its assembly or library" },
};

static void fill(struct table *table, const struct watched *watched)
{
	double samples = rolling_sum__recent(&watched->samples);

	rolling_tally_for_each(entry, &watched->tallies[TALLY_METHODS]) {
		struct cell *cells = table__add_row(table, entry->base.hash, entry)->cells;
		double self = rolling_sum__recent(&entry->count) / samples;

		cells[SELF].number = 100 * self;
		cells[BAR].text = table__keep(table, format__bar(self, BAR_WIDTH));
		cells[BAR].style = self * BAR_WIDTH >= 0.5 ? STYLE_GRAPH : STYLE_DIM;
		cells[OWN].number = entry->frame && frame__is_app(entry->frame)
					    ? 100 * rolling_sum__recent(&entry->blamed) / samples
					    : UNKNOWN;
		cells[TOTAL].number = 100 * rolling_sum__recent(&entry->amount) / samples;
		cells[METHOD].text = entry->frame ? entry->frame->name : ROLLING_OTHERS;
		cells[MODULE].text = entry->frame ? entry->frame->module : NULL;
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched,
				   const struct row *row)
{
	const struct rolling_entry *entry = row->item;

	pen__printf(pen, STYLE_PLAIN, "In %.0f of %.0f samples. The latest of them:",
		    rolling_sum__recent(&entry->amount), rolling_sum__recent(&watched->samples));
	pen__next_line(pen);
	return entry->last_stack;
}

const struct pane methods_pane = {
	.title = "Methods",
	.about = "CPU time of the last 10 s. Samples are taken only while this pane is open.",
	.when_empty = "No CPU sample in the last 10 s.",
	.subject = SUBJECT_CPU,
	.extra = { SUBJECT_CPU, 0 },
	.layout = { columns, METHOD_COLUMNS, SELF, TOTAL },
	.fill = fill,
	.explain = explain,
};
