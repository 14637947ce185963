/* The keys, and what the columns of the table underneath mean. */
#include "user/analyze/rules/judge.h"
#include "user/tui/ui.h"

#define TERM_WIDTH 16

static const char *const keys[][2] = {
	{ "Up Down", "select a row; also j k, PgUp PgDn, Home End" },
	{ "Enter", "open the process, or show all of a row and its stack" },
	{ "Esc", "clear the filter, or go back" },
	{ "0-9 i w", "go to a pane of the process; also Tab Left Right" },
	{ "s F6", "choose the column to sort by; < and > step through them, r reverses" },
	{ "/ F4", "show only the rows that hold some text" },
	{ "Space", "freeze the screen; counting goes on behind it" },
	{ "m", "messages: exits, lost events and warnings" },
	{ "+ -", "play a recording faster or slower" },
	{ "q F10", "quit" },
};

static void write_term(struct pen *pen, const char *term, const char *meaning)
{
	pen__printf(pen, STYLE_LABEL, "  %-*s", TERM_WIDTH - 2, term);
	pen__paragraph(pen, STYLE_PLAIN, meaning);
}

static void write_heading(struct pen *pen, const char *heading, const char *about)
{
	pen__next_line(pen);
	pen__printf(pen, STYLE_BOLD, "%-*s", TERM_WIDTH, heading);
	pen__paragraph(pen, STYLE_DIM, about);
}

static void write_columns(struct pen *pen, const struct table_layout *layout)
{
	for (const struct column *column = layout->columns;
	     column < layout->columns + layout->count; column++) {
		char *term = column->hotkey ? xasprintf("%-9s(%c)", column->title, column->hotkey)
					    : xstrdup(column->title);

		if (column->meaning)
			write_term(pen, term, column->meaning);
		free(term);
	}
}

static void write_troubles(struct pen *pen, const struct event *host)
{
	write_heading(pen, "Trouble", "What the rules of triage find in the last 5 to 10 s:");
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		if (judge__can_find(kind, host ? MAX(host->host.subjects, 0) : 0))
			write_term(pen, finding_kind_words[kind], finding_kind_meanings[kind]);
}

static void draw(struct ui *ui, struct area area)
{
	struct canvas page = { 0 };
	struct pen pen;

	canvas__reset_as_page(&page, area.canvas->width);
	pen = canvas__pen(&page, 0);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		write_term(&pen, keys[i][0], keys[i][1]);
	write_heading(&pen, "Columns",
		      ui->open_id ? panes[ui->pane]->about
				  : "A dash is a figure that is not known. A letter in brackets "
				    "sorts. A wider terminal shows more columns.");
	write_columns(&pen, ui__layout(ui));
	write_troubles(&pen, ui__board(ui)->host);
	ui__draw_page(ui, area, "Help", &page);
}

const struct screen help_screen = { draw, ui__press_in_page, page_hints };
