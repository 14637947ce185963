/* Rows of cells under a table of columns: sorted, filtered, fitted to a width and drawn. */
#pragma once

#include "base/vec.h"
#include "user/tui/canvas.h"
#include "user/tui/format.h"

#define COLUMN_LIMIT 40
#define FILTER_SIZE 64

enum column_flag {
	COLUMN_OPTIONAL = 1 << 0, /* left out while no row has a value in it */
	COLUMN_NAME = 1 << 1,	  /* a qualified name, whose end matters most */
	COLUMN_RISING = 1 << 2,	  /* numbers that are sorted smallest first */
};

struct column {
	const char *title;
	enum unit unit;
	int width;    /* the least that is of use */
	int priority; /* 0 is the last to go when there is no room */
	const char *meaning;
	unsigned int flags;
	const char *key; /* in JSON and for --sort */
	char hotkey;	 /* sorts by it */
};

struct table_layout {
	const struct column *columns;
	size_t count;
	size_t sort, tie_break; /* columns */
};

/* Sorted by its number if it has one, and shown as its text if it has that. */
struct cell {
	double number;
	const char *text;
	enum style style;
};

struct row {
	uint64_t key; /* the same from one frame to the next */
	const void *item;
	enum style style; /* of the cells that have none of their own */
	struct cell cells[COLUMN_LIMIT];
};

/* What the user has chosen, which outlives the rows. */
struct table_view {
	size_t sort;
	bool is_reversed;
	char filter[FILTER_SIZE];

	size_t selected, first_shown, page_size;
	uint64_t selected_key;
	bool follows_key; /* once the user has picked a row, it stays picked as it moves */
	size_t moved_to;  /* 1 more than the row that a key asked for since the last frame, or 0 */
};

/* All zeroes, but for the layout, is an empty one. */
struct table {
	const struct table_layout *layout;
	VEC(struct row) rows;
	VEC(char *) texts;
	size_t filtered_out;
};

/* With every cell unknown. Valid until the next is added. */
struct row *table__add_row(struct table *table, uint64_t key, const void *item);
/* Frees @text along with the table. */
const char *table__keep(struct table *table, char *text);
void table__free(struct table *table);

/* Filters and sorts the rows, and finds the selected one among them. NULL if there is none. */
const struct row *table__arrange(struct table *table, struct table_view *view);

/* A header and as many rows as fit in @height lines in all. */
void table__draw(const struct table *table, struct table_view *view, struct pen pen, int height);
/* Every row, and every column but the graphs, at its full width. */
void table__print(const struct table *table, FILE *out);

void table_view__move(struct table_view *view, int64_t rows);
void table_view__sort_by(struct table_view *view, size_t column);
/* Whether the largest, or the last in the alphabet, comes first. */
bool table_view__is_falling(const struct table_view *view, const struct table_layout *layout);
