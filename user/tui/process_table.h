/* A row for each process. */
#pragma once

#include "user/tui/board.h"
#include "user/tui/table.h"
#include "user/tui/trouble.h"

#define NO_PROCESS_TEXT "No .NET process found. Waiting for one to start."

extern const struct table_layout process_layout;

/* A row's key is its process's id, and its item a struct watched. */
void process_table__fill(struct table *table, const struct board *board);

/* The column with this key or title, whatever the case, or UNKNOWN. */
int process_table__column(const char *name);

/* How a figure is shown: in the colour of the trouble that it means, if any. */
enum style figure__style(enum figure figure, double value);
/* Its history in @width characters, on a scale that keeps a small amount small. Free the result. */
char *figure__sparkline(const struct history *history, enum figure figure, size_t width);
enum trouble_level watched__trouble(const struct watched *watched, const struct board *board);
