/* Exits, lost events and log lines, newest first. */
#include "user/tui/bars.h"

static void draw(struct ui *ui, struct area area)
{
	const struct board *board = ui__board(ui);
	struct canvas page = { 0 };
	struct pen pen;

	canvas__reset_as_page(&page, area.canvas->width);
	pen = canvas__pen(&page, 0);
	for (size_t i = board->messages.count; i--;) {
		const struct message *message = &board->messages.items[i];

		pen__printf(&pen, STYLE_DIM, "%-9s", format__clock(message->time ?: UNKNOWN).text);
		pen__paragraph(&pen, message__style(message), message->text);
	}
	if (!board->messages.count)
		pen__write(&pen, STYLE_PLAIN, "  No process has exited, and nothing was lost.");
	ui__draw_page(ui, area, "Messages", &page);
}

const struct screen messages_screen = { draw, ui__press_in_page, page_hints };
