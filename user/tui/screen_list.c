/* The first screen: every process, and a summary of the selected one. */
#include "user/tui/process_table.h"
#include "user/tui/summary.h"
#include "user/tui/ui.h"

#define LEAST_TABLE_LINES 8

/* The lines left for graphs once the list has its own. Negative if no summary fits. */
static int graph_lines(struct area area, size_t rows)
{
	int most = summary__graph_lines(area.canvas->width);
	int spare = area.height - SUMMARY_TEXT_LINES - LEAST_TABLE_LINES;

	if (spare < 0)
		return -1;
	return MIN(MIN(most, spare),
		   MAX(area.height - SUMMARY_TEXT_LINES - 1 - (int)rows, area.height / 10));
}

static void draw(struct ui *ui, struct area area)
{
	const struct board *board = ui__board(ui);
	struct table table = { 0 };
	const struct row *selected;
	int graphs, table_lines = area.height;

	process_table__fill(&table, board);
	selected = table__arrange(&table, &ui->list_view);
	ui->has_selection = selected;
	graphs = graph_lines(area, table.rows.count);
	if (selected && graphs >= 0) {
		table_lines -= SUMMARY_TEXT_LINES + graphs;
		summary__draw(canvas__pen(area.canvas, area.top + table_lines), board,
			      selected->item, graphs);
	}
	table__draw(&table, &ui->list_view, canvas__pen(area.canvas, area.top), table_lines);
	if (!selected)
		ui__draw_no_rows(area, area.top + 2, &table,
				 ui->has_ended ? "No .NET process." : NO_PROCESS_TEXT);
	table__free(&table);
}

static void open_selected(struct ui *ui)
{
	ui->open_id = (uint32_t)ui->list_view.selected_key;
	ui->list_view.follows_key = true;
	for (size_t i = 0; i < PANE_COUNT; i++)
		ui->pane_views[i] = (struct table_view){ .sort = ui->pane_views[i].sort };
}

/* The pane that explains the worst of its troubles. */
static size_t explaining_pane(const struct watched *watched)
{
	static const struct pane *const explaining[FINDING_KIND_COUNT] = {
		[FINDING_STALLED] = &threads_pane,
		[FINDING_THREADPOOL_STARVATION] = &threads_pane,
		[FINDING_EXCEPTION_STORM] = &exceptions_pane,
		[FINDING_JIT_STORM] = &jit_pane,
		[FINDING_CPU_THROTTLED] = &methods_pane,
		[FINDING_LOCK_CONTENTION] = &locks_pane,
		[FINDING_CPU_STARVED] = &threads_pane,
		[FINDING_CPU_HOTSPOT] = &methods_pane,
	};
	enum trouble_level worst = TROUBLE_NONE;
	const struct pane *pane = &gc_pane;
	size_t index = 0;

	for (enum finding_kind kind = 0; watched && kind < FINDING_KIND_COUNT; kind++) {
		if (watched->trouble.of_kind[kind] > worst) {
			worst = watched->trouble.of_kind[kind];
			pane = explaining[kind] ?: &gc_pane;
		}
	}
	while (panes[index] != pane)
		index++;
	return index;
}

static bool press(struct ui *ui, int key)
{
	bool is_pane_key = pane__of_key(key) != UNKNOWN;

	if (!ui->has_selection || (key != PRESS_ENTER && key != PRESS_RIGHT && !is_pane_key))
		return ui__press_in_table(ui, key);
	open_selected(ui);
	ui->pane = is_pane_key ? (size_t)pane__of_key(key)
			       : explaining_pane(board__find(ui__board(ui), ui->open_id));
	return true;
}

static const struct key_hint hints[] = {
	{ "?", "Help" },       { "Enter", "Open" }, { "/", "Filter" }, { "s", "Sort" },
	{ "Space", "Freeze" }, { "m", "Messages" }, { "q", "Quit" },   { 0 },
};

const struct screen list_screen = { draw, press, hints };
