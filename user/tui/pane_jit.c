/* Recently compiled methods. */
#include "user/tui/pane.h"

enum {
	TIME,
	DURATION,
	TIER,
	IL,
	NATIVE,
	METHOD,
	JIT_COLUMNS
};

static const struct column columns[JIT_COLUMNS] = {
	[TIME] = { "TIME", UNIT_TIME, 12, 1, "when it began" },
	[DURATION] = { "TOOK", UNIT_DURATION, 5, 0, "time to compile" },
	[TIER] = { "TIER", UNIT_TEXT, 9, 2, "how it was compiled" },
	[IL] = { "IL", UNIT_BYTES, 5, 4, "size of its IL" },
	[NATIVE] = { "NATIVE", UNIT_BYTES, 5, 3, "size of its machine code" },
	[METHOD] = { "METHOD", UNIT_TEXT, 40, 0, "the method", COLUMN_NAME },
};

static void fill(struct table *table, const struct watched *watched)
{
	recent_for_each(number, &watched->jits)
	{
		const struct event *event = recent__at(&watched->jits, number);
		struct cell *cells = table__add_row(table, number, event)->cells;

		cells[TIME].number = (double)event->time;
		cells[DURATION].number = (double)event->jit.duration_ns;
		cells[TIER].text = enum__name(jit_tier_names, event->jit.tier);
		cells[IL].number = (double)event->jit.il_bytes;
		cells[NATIVE].number = (double)event->jit.native_bytes;
		cells[METHOD].text = event->jit.method;
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	const struct event *event = row->item;

	pane__draw_field(pen, event->jit.dynamic == 1 ? "dynamic" : "method", event->jit.method);
	if (event->jit.background == 1)
		pane__draw_field(pen, "compiled", "in the background: no thread of the app waited");
	return event->stack;
}

const struct pane jit_pane = {
	.title = "JIT",
	.about = "The latest compiled methods. Stacks are taken only while this pane is open.",
	.when_empty = "No method has been compiled yet.",
	.subject = SUBJECT_JIT,
	.extra = { 0, SUBJECT_JIT },
	.layout = { columns, JIT_COLUMNS, TIME, TIME },
	.fill = fill,
	.explain = explain,
};
