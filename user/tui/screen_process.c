/* One process: its summary, a pane, and more about the pane's selected row. */
#include "user/tui/summary.h"
#include "user/tui/ui.h"

/* Below this many lines, only the pane's table is shown. */
#define LEAST_FULL_HEIGHT 16
#define LINES_PER_GRAPH_LINE 10

static const struct row *fill_pane(struct ui *ui, struct table *table,
				   const struct watched *watched)
{
	const struct row *selected;

	table->layout = &panes[ui->pane]->layout;
	panes[ui->pane]->fill(table, watched);
	selected = table__arrange(table, ui__view(ui));
	ui->has_selection = selected;
	return selected;
}

static void write_row(struct canvas *page, const struct pane *pane, const struct watched *watched,
		      const struct row *row, bool is_brief)
{
	struct pen pen = canvas__pen(page, 0);
	const struct stack *stack = pane->explain(&pen, watched, row);

	if (stack)
		pane__draw_stack(&pen, stack, is_brief);
}

/* The columns that the tabs take, if those within @reach of the open one have their titles. */
static int measure_tabs(const struct ui *ui, int reach)
{
	int needed = 0;

	for (int i = 0; i < PANE_COUNT; i++)
		needed +=
			3 + (abs(i - (int)ui->pane) <= reach ? canvas__measure(panes[i]->title) + 1
							     : 0);
	return needed;
}

static void draw_tabs(const struct ui *ui, struct pen pen)
{
	int reach = PANE_COUNT;

	while (reach && measure_tabs(ui, reach) > pen.right)
		reach--;
	for (size_t i = 0; i < PANE_COUNT; i++) {
		bool is_open = i == ui->pane;

		pen__printf(&pen, is_open ? STYLE_SELECTED : STYLE_BOLD, " %c ", PANE_KEYS[i]);
		if (abs((int)i - (int)ui->pane) <= reach)
			pen__printf(&pen, is_open ? STYLE_SELECTED : STYLE_PLAIN, "%s ",
				    panes[i]->title);
	}
}

static const char *why_empty(const struct ui *ui, const struct watched *watched)
{
	const struct event *host = ui__board(ui)->host;
	const struct pane *pane = panes[ui->pane];

	if (ui->speed && host && !(host->host.subjects & pane->subject))
		return "The recording does not hold this.";
	if (watched->exit)
		return "Nothing was seen before it exited.";
	if (watched->process->traceable == false)
		return "This process is not traced.";
	if (ui->frozen && pane->extra.subjects & pane->subject)
		return "This is not traced while the screen is frozen. Space lets it go on.";
	return pane->when_empty;
}

static void draw_selected(const struct ui *ui, struct area area, const struct watched *watched,
			  const struct row *row)
{
	struct pen pen = canvas__pen(area.canvas, area.top), corner = pen;
	struct canvas page = { 0 };

	canvas__reset_as_page(&page, area.canvas->width);
	write_row(&page, panes[ui->pane], watched, row, true);
	pen__rule(&pen, NULL);
	if (page.height >= area.height)
		pen__write_right(&corner, STYLE_DIM, " Enter shows all ");
	canvas__paste(area.canvas, pen.y, &page, 0, area.height - 1);
	canvas__free(&page);
}

static void draw(struct ui *ui, struct area area)
{
	const struct watched *watched = board__find(ui__board(ui), ui->open_id);
	struct pen pen = canvas__pen(area.canvas, area.top);
	bool is_full = area.height >= LEAST_FULL_HEIGHT;
	int end = area.top + area.height, below = 0;
	struct table table = { 0 };
	const struct row *selected = fill_pane(ui, &table, watched);

	if (is_full) {
		int graphs =
			MIN(area.height / LINES_PER_GRAPH_LINE, summary__graph_lines(pen.right));

		summary__draw(pen, ui__board(ui), watched, graphs);
		pen.y += SUMMARY_TEXT_LINES + graphs;
		below = (end - pen.y) * 2 / 5;
	} else {
		pen__rule(&pen, watched->process->name);
	}
	draw_tabs(ui, pen);
	pen__next_line(&pen);
	if (panes[ui->pane]->lead)
		panes[ui->pane]->lead(&pen, watched);
	table__draw(&table, ui__view(ui), pen, end - below - pen.y);

	if (!selected) {
		ui__draw_no_rows(area, pen.y + 2, &table, why_empty(ui, watched));
		if (is_full && !ui->speed)
			ui__draw_no_rows(area, pen.y + 4, &(struct table){ 0 },
					 panes[ui->pane]->about);
	} else if (below) {
		draw_selected(ui, (struct area){ area.canvas, end - below, below }, watched,
			      selected);
	}
	table__free(&table);
}

/* A stack cannot be read while it changes, so the row is shown as it was when it was opened. */
static void open_row(struct ui *ui)
{
	watched__free(ui->still);
	ui->still = watched__copy(board__find(ui__board(ui), ui->open_id));
	ui->still_key = ui__view(ui)->selected_key;
	ui__show(ui, &row_screen);
}

static bool press(struct ui *ui, int key)
{
	if (pane__of_key(key) != UNKNOWN)
		ui->pane = pane__of_key(key);
	else if (key == PRESS_TAB || key == PRESS_RIGHT)
		ui->pane = (ui->pane + 1) % PANE_COUNT;
	else if (key == PRESS_BACK_TAB || key == PRESS_LEFT)
		ui->pane = (ui->pane + PANE_COUNT - 1) % PANE_COUNT;
	else if (key == PRESS_ENTER && ui->has_selection)
		open_row(ui);
	else
		return ui__press_in_table(ui, key);
	return true;
}

static const struct key_hint hints[] = {
	{ "?", "Help" },     { "Esc", "Back" },
	{ "Tab", "Pane" },   { "Enter", "Details" },
	{ "/", "Filter" },   { "Space", "Freeze" },
	{ "q", "Quit" },     { "s", "Sort" },
	{ "m", "Messages" }, { 0 },
};

const struct screen process_screen = { draw, press, hints };

static void draw_row(struct ui *ui, struct area area)
{
	const struct pane *pane = panes[ui->pane];
	struct table table = { .layout = &pane->layout };
	char *title = xasprintf("%s: %s", ui->still->process->name, pane->title);
	struct canvas page = { 0 };

	canvas__reset_as_page(&page, area.canvas->width);
	pane->fill(&table, ui->still);
	vec_for_each(row, &table.rows)
		if (row->key == ui->still_key)
			write_row(&page, pane, ui->still, row, false);
	ui__draw_page(ui, area, title, &page);
	table__free(&table);
	free(title);
}

const struct screen row_screen = { draw_row, ui__press_in_page, page_hints };
