/* A row for each process. */
#pragma once

#include "user/tui/board.h"
#include "user/tui/table.h"

#define NO_PROCESS_TEXT "No .NET process found. Waiting for one to start."

extern const struct table_layout process_layout;

/* A row's key is its process's id, and its item a struct watched. */
void process_table__fill(struct table *table, const struct board *board);

/* The column with this key or title, whatever the case, or UNKNOWN. */
int process_table__column(const char *name);

enum style trouble__style(enum trouble_level level);
/* How a figure is shown: in the colour of the finding that it is evidence of, if there is one. */
enum style figure__style(const struct watched *watched, enum figure figure);
/* Its history in @width characters, on a scale that keeps a small amount small. Free the result. */
char *figure__sparkline(const struct history *history, enum figure figure, size_t width);
