/* What is alive on the GC heap: its largest holders, then its types. */
#include "user/analyze/heap_summary.h"
#include "user/tui/pane.h"

enum {
	KIND,
	SIZE,
	GROWTH,
	OBJECTS,
	WHAT,
	HEAP_COLUMNS
};

static const struct column columns[HEAP_COLUMNS] = {
	[KIND] = { "KIND", UNIT_TEXT, 6, 1,
		   "a holder is a path from a root to what it keeps alive" },
	[SIZE] = { "SIZE", UNIT_BYTES, 5, 0,
		   "what a holder retains, or a type's reachable objects" },
	[GROWTH] = { "GROWTH", UNIT_BYTES, 6, 0,
		     "since this pane was first opened; of holders, only for those that grew most",
		     .hotkey = 'g' },
	[OBJECTS] = { "OBJECTS", UNIT_COUNT, 5, 2, "of the type, or at the end of the path" },
	[WHAT] = { "HOLDER OR TYPE", UNIT_TEXT, 32, 0, "the path, or the type's name" },
};

static void lead(struct pen *pen, const struct watched *watched)
{
	if (watched->heap_rows.headline)
		pen__paragraph(pen, STYLE_PLAIN, watched->heap_rows.headline);
	if (watched->heap_rows.warning)
		pen__paragraph(pen, STYLE_WARNING, watched->heap_rows.warning);
}

/* A negative number is an unknown one here, so what shrank is sorted as if it had not changed. */
static struct cell growth_cell(struct table *table, int64_t bytes)
{
	struct cell cell = { bytes == GROWTH_UNKNOWN ? UNKNOWN : (double)MAX(bytes, 0) };

	if (bytes && bytes != GROWTH_UNKNOWN)
		cell.text = table__keep(
			table, xasprintf("%c%s", bytes > 0 ? '+' : '-',
					 format__number((double)llabs(bytes), UNIT_BYTES).text));
	return cell;
}

static void fill(struct table *table, const struct watched *watched)
{
	vec_for_each(row, &watched->heap_rows.all) {
		struct cell *cells = table__add_row(table, row->key, row)->cells;

		cells[KIND] =
			(struct cell){ UNKNOWN, row->is_holder ? "holder" : "type", STYLE_DIM };
		cells[SIZE].number = (double)row->bytes;
		cells[GROWTH] = growth_cell(table, row->growth_bytes);
		cells[OBJECTS].number = (double)row->count;
		cells[WHAT].text = row->text;
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	const struct heap_row *item = row->item;

	pane__draw_field(pen, item->is_holder ? "holder" : "type", item->text);
	return NULL;
}

const struct pane heap_pane = {
	.title = "Heap",
	.about = "Holders and types, read every few seconds while this pane is open. Nothing is "
		 "stopped.",
	.when_empty = "No look at the heap is done yet.",
	.subject = SUBJECT_HEAP,
	.extra = { SUBJECT_HEAP, 0 },
	.layout = { columns, HEAP_COLUMNS, KIND, SIZE },
	.lead = lead,
	.fill = fill,
	.explain = explain,
};
