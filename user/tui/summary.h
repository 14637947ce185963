/* One process at a glance: what it is, what is wrong with it, and its last minutes as graphs. */
#pragma once

#include "user/tui/board.h"
#include "user/tui/canvas.h"

/* The lines that it takes besides those of its graphs. */
#define SUMMARY_TEXT_LINES 3

/* How many lines of graphs show all of them, at this width. */
int summary__graph_lines(int width);
void summary__draw(struct pen pen, const struct board *board, const struct watched *watched,
		   int graph_lines);
