/* Fitting a table's columns to a width, and drawing it. */
#include "user/tui/table.h"

#include "user/model/schema.h"

#define PRINTED_TEXT_LIMIT 200
#define LOWEST_PRIORITY 9

/* The width of each column: 0 if it is left out. */
struct widths {
	int of[COLUMN_LIMIT];
};

static bool is_text(const struct column *column)
{
	return column->unit == UNIT_TEXT || column->unit == UNIT_GRAPH;
}

static struct short_text number_of(const struct cell *cell, const struct column *column)
{
	/* In a text column the number is only a sort key, and is never shown. */
	return format__number(is_text(column) ? UNKNOWN : cell->number, column->unit);
}

/* What each column would take to show all that is in it. */
static struct widths measure(const struct table *table)
{
	struct widths full = { 0 };

	for (size_t i = 0; i < table->layout->count; i++) {
		const struct column *column = &table->layout->columns[i];
		/* A number keeps its least width, so that columns do not shift as it changes. */
		int width =
			MAX(canvas__measure(column->title), is_text(column) ? 1 : column->width);
		bool is_wanted = !(column->flags & COLUMN_OPTIONAL);

		vec_for_each(row, &table->rows) {
			const struct cell *cell = &row->cells[i];
			int needed = canvas__measure(cell->text ?: number_of(cell, column).text);

			width = MAX(width, needed);
			is_wanted |= cell->text || cell->number >= 0;
		}
		full.of[i] = is_wanted ? MIN(width, PRINTED_TEXT_LIMIT) : 0;
	}
	return full;
}

/* Gives a column its least width if there is room for that and a gap. Returns the room left. */
static int admit(struct widths *widths, const struct table *table, size_t i, int full, int room)
{
	const struct column *column = &table->layout->columns[i];
	int least = column->unit == UNIT_TEXT ? MIN(full, column->width) : full;

	if (widths->of[i] || !full || least + 1 > room)
		return room;
	widths->of[i] = least;
	return room - least - 1;
}

static struct widths fit(const struct table *table, size_t sort, int room)
{
	const struct table_layout *layout = table->layout;
	struct widths full = measure(table), widths = { 0 };
	bool is_growing = true;

	for (int priority = 0; priority <= LOWEST_PRIORITY; priority++) {
		for (size_t i = 0; i < layout->count; i++)
			if (layout->columns[i].priority == priority)
				room = admit(&widths, table, i, full.of[i], room);
		room = admit(&widths, table, sort, full.of[sort], room);
	}
	while (room > 0 && is_growing) {
		is_growing = false;
		for (size_t i = 0; i < layout->count && room > 0; i++) {
			if (!widths.of[i] || widths.of[i] == full.of[i])
				continue;
			widths.of[i]++;
			room--;
			is_growing = true;
		}
	}
	return widths;
}

static void draw_text(struct pen pen, const struct column *column, enum style style,
		      const char *text)
{
	struct pen background = pen;

	pen__fill(&background, style, ' ');
	if (column->flags & COLUMN_NAME)
		pen__write_name(&pen, style, text);
	else if (is_text(column))
		pen__write(&pen, style, text);
	else
		pen__write_right(&pen, style, text);
}

/* @view is NULL in plain text. */
static void draw_header(const struct table *table, const struct table_view *view,
			const struct widths *widths, struct pen pen)
{
	for (size_t i = 0; i < table->layout->count; i++) {
		const struct column *column = &table->layout->columns[i];
		bool is_sorted = view && view->sort == i;
		enum style style = is_sorted ? STYLE_SELECTED : STYLE_HEADER;
		struct pen cell = pen__take(&pen, widths->of[i] ? widths->of[i] + 1 : 0);
		struct pen title = cell;

		if (!widths->of[i])
			continue;
		pen__fill(&cell, style, ' ');
		if (!is_text(column))
			title.x += widths->of[i] - canvas__measure(column->title);
		title.x = MIN(title.x, title.right);
		pen__write(&title, style, column->title);
		if (is_sorted)
			pen__write(&title, style,
				   table_view__is_falling(view, table->layout) ? "▼" : "▲");
	}
	pen__fill(&pen, STYLE_HEADER, ' ');
}

static enum style cell_style(const struct row *row, const struct cell *cell, bool is_selected)
{
	enum style style = cell->style ?: row->style;

	if (is_selected && style == STYLE_WARNING)
		return STYLE_SELECTED_WARNING;
	if (is_selected)
		return style == STYLE_ALARM ? STYLE_SELECTED_ALARM : STYLE_SELECTED;
	/* Zeroes and blanks recede, so that what is happening stands out. */
	return !cell->text && cell->number <= 0 ? STYLE_DIM : style;
}

static void draw_row(const struct table *table, const struct row *row, const struct widths *widths,
		     bool is_selected, struct pen pen)
{
	struct pen background = pen;

	pen__fill(&background, is_selected ? STYLE_SELECTED : STYLE_PLAIN, ' ');
	for (size_t i = 0; i < table->layout->count; i++) {
		const struct column *column = &table->layout->columns[i];
		const struct cell *cell = &row->cells[i];

		if (!widths->of[i])
			continue;
		draw_text(pen__take(&pen, widths->of[i]), column,
			  cell_style(row, cell, is_selected),
			  cell->text ?: number_of(cell, column).text);
		pen__take(&pen, 1);
	}
}

static void scroll_to_selection(struct table_view *view, size_t count)
{
	view->first_shown = MIN(view->first_shown, count - MIN(count, view->page_size));
	view->first_shown = MIN(view->first_shown, view->selected);
	if (view->selected >= view->first_shown + view->page_size)
		view->first_shown = view->selected + 1 - view->page_size;
}

void table__draw(const struct table *table, struct table_view *view, struct pen pen, int height)
{
	/* The last column needs no gap after it. */
	struct widths widths = fit(table, view->sort, pen.right - pen.left + 1);

	if (height < 1)
		return;
	view->page_size = MAX(height - 1, 1);
	scroll_to_selection(view, table->rows.count);
	draw_header(table, view, &widths, pen);
	for (size_t i = view->first_shown; i < table->rows.count && --height; i++) {
		pen__next_line(&pen);
		draw_row(table, &table->rows.items[i], &widths, i == view->selected, pen);
	}
}

void table__print(const struct table *table, FILE *out)
{
	struct widths widths = measure(table);
	struct canvas line = { 0 };
	int width = 0;

	for (size_t i = 0; i < table->layout->count; i++) {
		if (table->layout->columns[i].unit == UNIT_GRAPH)
			widths.of[i] = 0;
		width += widths.of[i] + 1;
	}
	canvas__reset(&line, width, 1);
	draw_header(table, NULL, &widths, canvas__pen(&line, 0));
	canvas__print(&line, out);
	vec_for_each(row, &table->rows) {
		draw_row(table, row, &widths, false, canvas__pen(&line, 0));
		canvas__print(&line, out);
	}
	canvas__free(&line);
}
