/* What every screen has: the heading, the status line and the key bar. */
#pragma once

#include "user/tui/ui.h"

void bars__draw(struct ui *ui, struct canvas *canvas, const struct key_hint *hints);

/* "3 processes, 1 in trouble". */
void bars__draw_counts(struct pen *pen, const struct board *board);
enum style message__style(const struct message *message);
