/* The screens of top, and the keys that move between them. Nothing here knows of a terminal. */
#pragma once

#include "user/tui/keys.h"
#include "user/tui/pane.h"

struct ui;

/* The lines between the heading and the key bar. */
struct area {
	struct canvas *canvas;
	int top, height;
};

struct key_hint {
	const char *key, *action;
};

struct screen {
	void (*draw)(struct ui *ui, struct area area);
	/* False if the key means nothing here. */
	bool (*press)(struct ui *ui, int key);
	const struct key_hint *hints; /* for the key bar; ends in one without a key */
};

extern const struct screen list_screen, process_screen;
/* Overlays, shown on top of the list or of a process. */
extern const struct screen help_screen, messages_screen, row_screen, sort_screen;
extern const struct key_hint page_hints[];

struct ui {
	struct board *live;
	struct board *frozen; /* NULL unless the display is frozen */
	const struct screen *overlay;
	bool wants_to_quit;

	uint32_t open_id; /* of the process on the screen, or 0 for the list */
	size_t pane;
	struct table_view list_view, pane_views[PANE_COUNT], menu_view;
	bool has_selection; /* there was a row when the table was last drawn */
	bool is_editing_filter;
	int page_top, page_height; /* of an overlay that scrolls */
	struct watched *still;	   /* the process as it was when one of its rows was opened */
	uint64_t still_key;

	int speed; /* of a recording, as a multiple; 0 for live capture */
	bool has_ended;
};

/* @sort is a column of the list. */
void ui__init(struct ui *ui, struct board *board, size_t sort);
void ui__free(struct ui *ui);

void ui__draw(struct ui *ui, struct canvas *canvas);
/* Draw after each key: it acts on what was last drawn. */
void ui__press(struct ui *ui, int key);

/* The process that needs more than all get, and what, or NULL. */
const struct process *ui__focus(const struct ui *ui, struct interest *extra);
/* All that ui__focus() can ask for. */
uint32_t ui__later_subjects(void);

/* The rest is for screens. */

static inline const struct board *ui__board(const struct ui *ui)
{
	return ui->frozen ?: ui->live;
}

/* Of the list, or of the open pane. */
struct table_view *ui__view(struct ui *ui);
const struct table_layout *ui__layout(const struct ui *ui);

/* Each is true if the key was one of its own. */
bool ui__press_in_table(struct ui *ui, int key);
bool ui__press_in_page(struct ui *ui, int key);
/* How many lines a key moves by, given a page of @page_size; 0 for other keys. */
int ui__key_distance(int key, int page_size);

void ui__show(struct ui *ui, const struct screen *overlay);
/* Shows as much of @page as fits under @title, and frees it. */
void ui__draw_page(struct ui *ui, struct area area, const char *title, struct canvas *page);
/* Says why @table has no rows, on line @y. */
void ui__draw_no_rows(struct area area, int y, const struct table *table, const char *text);
