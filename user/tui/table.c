#include "user/tui/table.h"

#include <string.h>

#include "user/model/schema.h"

struct ordering {
	const struct table_layout *layout;
	const struct table_view *view;
};

struct row *table__add_row(struct table *table, uint64_t key, const void *item)
{
	struct row *row;

	vec__push(&table->rows, (struct row){ .key = key, .item = item });
	row = &table->rows.items[table->rows.count - 1];
	for (size_t i = 0; i < COLUMN_LIMIT; i++)
		row->cells[i].number = UNKNOWN;
	return row;
}

const char *table__keep(struct table *table, char *text)
{
	vec__push(&table->texts, text);
	return text;
}

void table__free(struct table *table)
{
	vec_for_each(text, &table->texts)
		free(*text);
	vec__free(&table->texts);
	vec__free(&table->rows);
}

static bool matches(const struct table_layout *layout, const struct row *row, const char *filter)
{
	for (size_t i = 0; i < layout->count; i++) {
		const struct cell *cell = &row->cells[i];
		enum unit unit = layout->columns[i].unit;

		if (unit == UNIT_TEXT && cell->text && strcasestr(cell->text, filter))
			return true;
		if (unit == UNIT_ID && cell->number >= 0 &&
		    strstr(format__number(cell->number, unit).text, filter))
			return true;
	}
	return false;
}

static void apply_filter(struct table *table, const char *filter)
{
	size_t kept = 0;

	vec_for_each(row, &table->rows)
		if (matches(table->layout, row, filter))
			table->rows.items[kept++] = *row;
	table->filtered_out = table->rows.count - kept;
	table->rows.count = kept;
}

bool table_view__is_falling(const struct table_view *view, const struct table_layout *layout)
{
	const struct column *column = &layout->columns[view->sort];

	return (column->unit != UNIT_TEXT && !(column->flags & COLUMN_RISING)) != view->is_reversed;
}

static bool has_text(const struct cell *cell)
{
	return cell->text && cell->text[0];
}

/* What is unknown comes last, whichever way the rest goes. */
static int compare_cells(const struct cell *a, const struct cell *b, bool is_falling)
{
	int order;

	if (a->number >= 0 && b->number >= 0)
		order = (a->number > b->number) - (a->number < b->number);
	else if (a->number >= 0 || b->number >= 0)
		return a->number >= 0 ? -1 : 1;
	else if (has_text(a) && has_text(b))
		order = strcasecmp(a->text, b->text);
	else
		return has_text(b) - has_text(a);
	return is_falling ? -order : order;
}

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct ordering *by = context;
	const struct row *a = first, *b = second;
	size_t sort = by->view->sort, tie_break = by->layout->tie_break;
	int order = compare_cells(&a->cells[sort], &b->cells[sort],
				  table_view__is_falling(by->view, by->layout));

	if (!order)
		order = compare_cells(&a->cells[tie_break], &b->cells[tie_break], true);
	return order ?: (a->key > b->key) - (a->key < b->key);
}

const struct row *table__arrange(struct table *table, struct table_view *view)
{
	struct ordering ordering = { table->layout, view };

	if (view->filter[0])
		apply_filter(table, view->filter);
	if (!table->rows.count)
		return NULL;
	qsort_r(table->rows.items, table->rows.count, sizeof(struct row), compare_rows, &ordering);

	if (view->moved_to)
		view->selected = view->moved_to - 1;
	else if (view->follows_key)
		vec_for_each(row, &table->rows)
			if (row->key == view->selected_key)
				view->selected = row - table->rows.items;
	view->moved_to = 0;
	view->selected = MIN(view->selected, table->rows.count - 1);
	view->selected_key = table->rows.items[view->selected].key;
	return &table->rows.items[view->selected];
}

void table_view__move(struct table_view *view, int64_t rows)
{
	int64_t target = (int64_t)view->selected + rows;

	view->moved_to = 1 + MAX(target, 0);
	/* Moving up from the first row unpins the selection, which then stays on the top row. */
	view->follows_key = target >= 0;
}

void table_view__sort_by(struct table_view *view, size_t column)
{
	view->sort = column;
	view->is_reversed = false;
	view->selected = 0;
	view->follows_key = false;
}
