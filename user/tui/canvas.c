#include "user/tui/canvas.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

#define ELLIPSIS 0x2026
#define HORIZONTAL_LINE 0x2500
#define PAGE_HEIGHT_LIMIT 4096
#define BLANK ((struct glyph){ ' ', STYLE_PLAIN })

static void grow(struct canvas *canvas, int height)
{
	size_t size = (size_t)canvas->width * height;

	canvas->glyphs = xreallocarray(canvas->glyphs, size + 1, sizeof(*canvas->glyphs));
	for (size_t i = (size_t)canvas->width * canvas->height; i < size; i++)
		canvas->glyphs[i] = BLANK;
	canvas->height = height;
}

void canvas__reset(struct canvas *canvas, int width, int height)
{
	*canvas = (struct canvas){ .width = MAX(width, 0), .glyphs = canvas->glyphs };
	grow(canvas, MAX(height, 0));
}

void canvas__reset_as_page(struct canvas *canvas, int width)
{
	canvas__reset(canvas, width, 0);
	canvas->is_page = true;
}

void canvas__free(struct canvas *canvas)
{
	free(canvas->glyphs);
	*canvas = (struct canvas){ 0 };
}

/* Line @y, or NULL if it is outside. */
static struct glyph *line_to_write(struct canvas *canvas, int y)
{
	if (canvas->is_page && y >= canvas->height && y < PAGE_HEIGHT_LIMIT)
		grow(canvas, y + 1);
	return y >= 0 && y < canvas->height ? (struct glyph *)canvas__line(canvas, y) : NULL;
}

void canvas__paste(struct canvas *canvas, int y, const struct canvas *page, int first, int count)
{
	for (int i = 0; i < count && first + i < page->height; i++) {
		struct glyph *line = line_to_write(canvas, y + i);

		if (line)
			memcpy(line, canvas__line(page, first + i),
			       MIN(page->width, canvas->width) * sizeof(*line));
	}
}

void canvas__print(const struct canvas *canvas, FILE *out)
{
	char *text = xreallocarray(NULL, canvas->width + 1, TEXT_UTF8_SIZE_LIMIT);

	for (int y = 0; y < canvas->height; y++) {
		const struct glyph *line = canvas__line(canvas, y);
		int end = canvas->width;
		size_t size = 0;

		while (end && line[end - 1].character == ' ')
			end--;
		for (int x = 0; x < end; x++)
			if (line[x].character)
				size += text__encode(text + size, line[x].character);
		text[size++] = '\n';
		fwrite(text, 1, size, out);
	}
	free(text);
}

/* The next character as it is shown, or 0 at the end. It takes one column or two. */
static uint32_t next_shown(const char **text, int *width)
{
	uint32_t character = (uint8_t) * *text;

	*width = 1;
	if (character >= ' ' && character <= '~') {
		++*text;
		return character;
	}
	do {
		character = text__next(text);
		if (character == '\n' || character == '\r' || character == '\t')
			character = ' ';
		else if (character && text__is_unsafe(character))
			character = TEXT_REPLACEMENT;
		/* Outside a UTF-8 locale this knows no width, and the terminal shows a stand-in. */
		*width = character < 0x80 ? 1 : abs(wcwidth((wchar_t)character));
	} while (character && !*width);
	return character;
}

int canvas__measure(const char *text)
{
	int total = 0, width;

	while (next_shown(&text, &width))
		total += width;
	return total;
}

struct pen canvas__pen(struct canvas *canvas, int y)
{
	return (struct pen){ .canvas = canvas, .y = y, .right = canvas->width };
}

struct pen pen__take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->x = MIN(pen->x + MAX(width, 0), pen->right);
	part.left = part.x;
	part.right = pen->x;
	return part;
}

void pen__next_line(struct pen *pen)
{
	pen->x = pen->left;
	pen->y++;
}

static void put(struct pen *pen, enum style style, uint32_t character, int width)
{
	struct glyph *line = line_to_write(pen->canvas, pen->y);

	for (int i = 0; i < width && pen->x < pen->right; i++, pen->x++)
		if (line)
			line[pen->x] = (struct glyph){ i ? 0 : character, style };
}

/* Writes what fits before column @end, and returns the rest. */
static const char *write_until(struct pen *pen, enum style style, const char *text, int end)
{
	uint32_t character;
	int width;

	for (const char *next = text; (character = next_shown(&next, &width)); text = next) {
		if (pen->x + width > end)
			return text;
		put(pen, style, character, width);
	}
	return "";
}

void pen__write(struct pen *pen, enum style style, const char *text)
{
	bool is_cut = canvas__measure(text) > pen->right - pen->x;

	write_until(pen, style, text, pen->right - is_cut);
	if (is_cut)
		put(pen, style, ELLIPSIS, 1);
}

void pen__printf(struct pen *pen, enum style style, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen__write(pen, style, text);
}

void pen__write_right(struct pen *pen, enum style style, const char *text)
{
	pen->x = MAX(pen->x, pen->right - canvas__measure(text));
	pen__write(pen, style, text);
}

void pen__write_name(struct pen *pen, enum style style, const char *name)
{
	char *bare = xstrndup(name, strcspn(name, "("));
	int excess = canvas__measure(bare) - (pen->right - pen->x), width;
	const char *tail = bare;

	if (excess <= 0) {
		pen__write(pen, style, excess ? name : bare);
	} else {
		put(pen, style, ELLIPSIS, 1);
		for (excess++; excess > 0 && next_shown(&tail, &width);)
			excess -= width;
		pen__write(pen, style, tail);
	}
	free(bare);
}

void pen__paragraph(struct pen *pen, enum style style, const char *text)
{
	int indent = pen->right - pen->x >= 2 ? pen->x : pen->left;

	while (*text && pen->right - indent >= 2 && pen->y < PAGE_HEIGHT_LIMIT) {
		size_t length = strcspn(text, " ");
		char *word = xstrndup(text, length);
		const char *rest;

		if (pen->x > indent && pen->x + canvas__measure(word) > pen->right) {
			pen->y++;
			pen->x = indent;
		}
		rest = write_until(pen, style, word, pen->right);
		text += length - strlen(rest);
		free(word);
		if (*text == ' ') {
			put(pen, style, ' ', 1);
			text++;
		}
	}
	pen__next_line(pen);
}

void pen__fill(struct pen *pen, enum style style, uint32_t character)
{
	struct glyph *line = pen->x < pen->right ? line_to_write(pen->canvas, pen->y) : NULL;

	for (int x = pen->x; line && x < pen->right; x++)
		line[x] = (struct glyph){ character, style };
	pen->x = MAX(pen->x, pen->right);
}

void pen__rule(struct pen *pen, const char *title)
{
	put(pen, STYLE_DIM, HORIZONTAL_LINE, 1);
	if (title)
		pen__printf(pen, STYLE_BOLD, " %s ", title);
	pen__fill(pen, STYLE_DIM, HORIZONTAL_LINE);
	pen__next_line(pen);
}
