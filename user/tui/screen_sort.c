/* A menu of the columns of the table underneath, with those that have no room there. */
#include "user/tui/ui.h"

enum {
	TITLE,
	MEANING,
	MENU_COLUMNS
};

static const struct column columns[MENU_COLUMNS] = {
	[TITLE] = { "SORT BY", UNIT_TEXT, 12, 0 },
	[MEANING] = { "", UNIT_TEXT, 10, 1 },
};

static const struct table_layout menu_layout = { columns, MENU_COLUMNS, TITLE, TITLE };

static void draw(struct ui *ui, struct area area)
{
	const struct table_layout *layout = ui__layout(ui);
	struct table table = { .layout = &menu_layout };

	for (size_t i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];
		struct row *row;

		if (column->unit == UNIT_GRAPH)
			continue;
		row = table__add_row(&table, i, column);
		row->cells[TITLE] = (struct cell){ (double)i, column->title, STYLE_LABEL };
		row->cells[MEANING].text = column->meaning;
	}
	table__arrange(&table, &ui->menu_view);
	table__draw(&table, &ui->menu_view, canvas__pen(area.canvas, area.top), area.height);
	table__free(&table);
}

static bool press(struct ui *ui, int key)
{
	int distance = ui__key_distance(key, (int)ui->menu_view.page_size);

	if (distance)
		table_view__move(&ui->menu_view, distance);
	if (key == PRESS_ENTER) {
		table_view__sort_by(ui__view(ui), ui->menu_view.selected_key);
		ui->overlay = NULL;
	}
	return distance || key == PRESS_ENTER;
}

static const struct key_hint hints[] = { { "Enter", "Sort" }, { "Esc", "Cancel" }, { 0 } };

const struct screen sort_screen = { draw, press, hints };
