#include "user/tui/ui.h"

#include "base/text.h"
#include "user/tui/bars.h"
#include "user/tui/process_table.h"

#define FAR (1 << 24)
#define FASTEST_SPEED 64

const struct key_hint page_hints[] = {
	{ "Esc", "Back" },
	{ "Up Down", "Scroll" },
	{ "q", "Quit" },
	{ 0 },
};

void ui__init(struct ui *ui, struct board *board, size_t sort)
{
	*ui = (struct ui){ .live = board, .list_view.sort = sort };
	for (size_t i = 0; i < PANE_COUNT; i++)
		ui->pane_views[i].sort = panes[i]->layout.sort;
}

void ui__free(struct ui *ui)
{
	board__free(ui->frozen);
	watched__free(ui->still);
}

struct table_view *ui__view(struct ui *ui)
{
	return ui->open_id ? &ui->pane_views[ui->pane] : &ui->list_view;
}

const struct table_layout *ui__layout(const struct ui *ui)
{
	return ui->open_id ? &panes[ui->pane]->layout : &process_layout;
}

const struct process *ui__focus(const struct ui *ui, struct interest *extra)
{
	const struct watched *watched = board__find(ui->live, ui->open_id);

	*extra = panes[ui->pane]->extra;
	/* Trace nothing extra while the screen is frozen: nobody would see it. */
	return watched && !watched->exit && !ui->frozen ? watched->process : NULL;
}

uint32_t ui__later_subjects(void)
{
	uint32_t subjects = 0;

	for (size_t i = 0; i < PANE_COUNT; i++)
		subjects |= panes[i]->extra.subjects;
	return subjects;
}

static const struct screen *current_screen(const struct ui *ui)
{
	if (ui->overlay)
		return ui->overlay;
	return ui->open_id ? &process_screen : &list_screen;
}

void ui__draw(struct ui *ui, struct canvas *canvas)
{
	struct area area = { canvas, 1, canvas->height - 3 };

	if (ui->open_id && !board__find(ui__board(ui), ui->open_id)) {
		ui->open_id = 0;
		ui->overlay = NULL;
	}
	ui->live->kept_id = ui->open_id;
	if (area.height > 0)
		current_screen(ui)->draw(ui, area);
	bars__draw(ui, canvas, current_screen(ui)->hints);
}

void ui__show(struct ui *ui, const struct screen *overlay)
{
	ui->overlay = ui->overlay == overlay ? NULL : overlay;
	ui->page_top = 0;
}

void ui__draw_page(struct ui *ui, struct area area, const char *title, struct canvas *page)
{
	struct pen pen = canvas__pen(area.canvas, area.top), corner = pen;
	char place[48];

	ui->page_height = area.height - 1;
	ui->page_top = MAX(MIN(ui->page_top, page->height - ui->page_height), 0);
	pen__rule(&pen, title);
	if (page->height > ui->page_height) {
		snprintf(place, sizeof(place), " %d-%d of %d ", ui->page_top + 1,
			 ui->page_top + ui->page_height, page->height);
		pen__write_right(&corner, STYLE_DIM, place);
	}
	canvas__paste(area.canvas, pen.y, page, ui->page_top, ui->page_height);
	canvas__free(page);
}

void ui__draw_no_rows(struct area area, int y, const struct table *table, const char *text)
{
	struct pen pen = canvas__pen(area.canvas, y);

	pen__take(&pen, 2);
	pen__paragraph(&pen, STYLE_PLAIN,
		       table->filtered_out ? "Nothing matches the filter. Esc clears it." : text);
}

int ui__key_distance(int key, int page_size)
{
	switch (key) {
	case PRESS_UP:
	case 'k':
		return -1;
	case PRESS_DOWN:
	case 'j':
		return 1;
	case PRESS_PAGE_UP:
		return -MAX(page_size, 1);
	case PRESS_PAGE_DOWN:
		return MAX(page_size, 1);
	case PRESS_HOME:
		return -FAR;
	case PRESS_END:
		return FAR;
	default:
		return 0;
	}
}

bool ui__press_in_page(struct ui *ui, int key)
{
	int distance = ui__key_distance(key, ui->page_height);

	ui->page_top += distance;
	if (key == PRESS_ENTER || key == PRESS_LEFT)
		ui->overlay = NULL;
	return distance || !ui->overlay;
}

static void sort_by_neighbour(struct table_view *view, const struct table_layout *layout,
			      bool is_next)
{
	size_t column = view->sort, last = layout->count - 1;

	do {
		if (is_next)
			column = column < last ? column + 1 : 0;
		else
			column = column ? column - 1 : last;
	} while (layout->columns[column].unit == UNIT_GRAPH);
	table_view__sort_by(view, column);
}

bool ui__press_in_table(struct ui *ui, int key)
{
	const struct table_layout *layout = ui__layout(ui);
	struct table_view *view = ui__view(ui);
	int distance = ui__key_distance(key, (int)view->page_size);

	for (size_t i = 0; i < layout->count; i++)
		if (key == layout->columns[i].hotkey)
			table_view__sort_by(view, i);
	if (distance) {
		table_view__move(view, distance);
	} else if (key == '<' || key == ',' || key == '>' || key == '.') {
		sort_by_neighbour(view, layout, key == '>' || key == '.');
	} else if (key == 'r' || key == 'I') {
		view->is_reversed = !view->is_reversed;
	} else if (key == 's' || key == PRESS_F6) {
		ui->menu_view =
			(struct table_view){ .selected_key = view->sort, .follows_key = true };
		ui__show(ui, &sort_screen);
	} else if (key == '/' || key == '\\' || key == PRESS_F3 || key == PRESS_F4) {
		ui->is_editing_filter = true;
	} else if (key == PRESS_ESCAPE && view->filter[0]) {
		view->filter[0] = '\0';
	} else {
		return false;
	}
	return true;
}

static void edit_filter(struct ui *ui, int key)
{
	char *filter = ui__view(ui)->filter;
	size_t length = strlen(filter);

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		ui->is_editing_filter = false;
	if (key == PRESS_ESCAPE || key == PRESS_CONTROL('U')) {
		length = 0;
	} else if (key == PRESS_BACKSPACE) {
		/* Back over the continuation bytes of a UTF-8 character too. */
		while (length && (filter[--length] & 0xc0) == 0x80)
			continue;
	} else if (key >= PRESS_UP) {
		table_view__move(ui__view(ui), ui__key_distance(key, (int)ui__view(ui)->page_size));
	} else if (!text__is_unsafe(key) && length + 4 < FILTER_SIZE) {
		length += text__encode(filter + length, key);
	}
	filter[length] = '\0';
}

static void toggle_freeze(struct ui *ui)
{
	struct board *frozen = ui->frozen ? NULL : board__copy(ui->live);

	board__free(ui->frozen);
	ui->frozen = frozen;
}

static void press_anywhere(struct ui *ui, int key)
{
	switch (key) {
	case 'q':
	case PRESS_F10:
		ui->wants_to_quit = true;
		break;
	case PRESS_ESCAPE:
	case PRESS_BACKSPACE:
		if (!ui->overlay)
			ui->open_id = 0;
		ui->overlay = NULL;
		break;
	case ' ':
	case 'f':
	case 'Z':
		toggle_freeze(ui);
		break;
	case 'h':
	case '?':
	case PRESS_F1:
		ui__show(ui, &help_screen);
		break;
	case 'm':
		ui__show(ui, &messages_screen);
		break;
	case '+':
	case '=':
		ui->speed = MIN(ui->speed * 2, FASTEST_SPEED);
		break;
	case '-':
		ui->speed = (ui->speed + 1) / 2;
		break;
	default:
		break;
	}
}

void ui__press(struct ui *ui, int key)
{
	if (key == PRESS_NONE || key == PRESS_RESIZE)
		return;
	if (ui->is_editing_filter)
		edit_filter(ui, key);
	else if (!current_screen(ui)->press(ui, key))
		press_anywhere(ui, key);
}
