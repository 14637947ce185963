/*
 * A grid of styled characters. Screens draw on it, and the terminal or a pipe shows it. All text
 * gets here through a pen, which never lets a control character in.
 */
#pragma once

#include <stdio.h>

#include "base/util.h"

enum style {
	STYLE_PLAIN,
	STYLE_DIM,
	STYLE_BOLD,
	STYLE_LABEL,
	STYLE_GRAPH,
	STYLE_WARNING,
	STYLE_ALARM,
	STYLE_HEADER,
	STYLE_SELECTED,
	STYLE_SELECTED_WARNING,
	STYLE_SELECTED_ALARM,
	STYLE_COUNT,
};

struct glyph {
	uint32_t character; /* 0 for the right half of a wide one */
	enum style style;
};

struct canvas {
	int width, height;
	bool is_page; /* it grows downwards as it is written on */
	struct glyph *glyphs;
};

/* Writes on one line at a time, and drops what falls outside its margins. */
struct pen {
	struct canvas *canvas;
	int x, y;
	int left, right; /* @right is the first column that it may not use */
};

/* Makes it blank, at this size. All zeroes is an empty canvas. */
void canvas__reset(struct canvas *canvas, int width, int height);
void canvas__reset_as_page(struct canvas *canvas, int width);
void canvas__free(struct canvas *canvas);

static inline const struct glyph *canvas__line(const struct canvas *canvas, int y)
{
	return canvas->glyphs + (size_t)y * canvas->width;
}

/* Copies up to @count lines of @page, from its line @first, to line @y on. */
void canvas__paste(struct canvas *canvas, int y, const struct canvas *page, int first, int count);
/* As UTF-8, without styles or trailing blanks. */
void canvas__print(const struct canvas *canvas, FILE *out);
/* How many columns @text takes. */
int canvas__measure(const char *text);

/* At the start of line @y. */
struct pen canvas__pen(struct canvas *canvas, int y);
/* One for the next @width columns, which @pen steps over. */
struct pen pen__take(struct pen *pen, int width);
void pen__next_line(struct pen *pen);

/* Text that does not fit ends in an ellipsis. */
void pen__write(struct pen *pen, enum style style, const char *text);
PRINTF_LIKE(3, 4) void pen__printf(struct pen *pen, enum style style, const char *format, ...);
void pen__write_right(struct pen *pen, enum style style, const char *text);
/* For a qualified name: if it does not fit, its parameters go first, and then its start. */
void pen__write_name(struct pen *pen, enum style style, const char *name);
/* Goes on below, indented to where it started, breaking at spaces. Ends on a new line. */
void pen__paragraph(struct pen *pen, enum style style, const char *text);
/* Repeats a character up to the margin. */
void pen__fill(struct pen *pen, enum style style, uint32_t character);
/* A line across, with a title in it unless that is NULL. Ends on a new line. */
void pen__rule(struct pen *pen, const char *title);
