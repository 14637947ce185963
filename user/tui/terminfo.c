#include "user/tui/terminfo.h"

#include <stdio.h>
#include <string.h>
#include <term.h>

#include "base/util.h"

/* The compiled format is that of term(5). */
#define MAGIC 0432
#define ABSENT 0xffff

struct capability {
	const char *name;
	const char *text;
	int number;
};

/* What every terminal emulator understands. */
static const struct capability capabilities[] = {
	{ "am", .number = 1 },	      { "xenl", .number = 1 },
	{ "msgr", .number = 1 },      { "cols", .number = 80 },
	{ "lines", .number = 24 },    { "colors", .number = 8 },
	{ "pairs", .number = 64 },    { "cr", "\r" },
	{ "clear", "\033[H\033[2J" }, { "el", "\033[K" },
	{ "ed", "\033[J" },	      { "cup", "\033[%i%p1%d;%p2%dH" },
	{ "civis", "\033[?25l" },     { "cnorm", "\033[?25h" },
	{ "smcup", "\033[?1049h" },   { "rmcup", "\033[?1049l" },
	{ "smam", "\033[?7h" },	      { "rmam", "\033[?7l" },
	{ "bold", "\033[1m" },	      { "dim", "\033[2m" },
	{ "rev", "\033[7m" },	      { "smul", "\033[4m" },
	{ "sgr0", "\033[m" },	      { "op", "\033[39;49m" },
	{ "setaf", "\033[3%p1%dm" },  { "setab", "\033[4%p1%dm" },
};

static const struct capability *find_capability(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		if (strcmp(capabilities[i].name, name) == 0)
			return &capabilities[i];
	return NULL;
}

static void put_bytes(FILE *out, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%02x", (unsigned char)bytes[i]);
}

static void put_short(FILE *out, size_t value)
{
	put_bytes(out, (const char[]){ (char)value, (char)(value >> 8) }, 2);
}

static void put_header(FILE *out)
{
	size_t text_size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		text_size += capabilities[i].text ? strlen(capabilities[i].text) + 1 : 0;
	put_short(out, MAGIC);
	put_short(out, sizeof(BUILT_IN_TERMINAL));
	put_short(out, BOOLCOUNT);
	put_short(out, NUMCOUNT);
	put_short(out, STRCOUNT);
	put_short(out, text_size);
	put_bytes(out, BUILT_IN_TERMINAL, sizeof(BUILT_IN_TERMINAL));
}

static void put_capabilities(FILE *out)
{
	const struct capability *found;
	size_t offset = 0;

	for (size_t i = 0; i < BOOLCOUNT; i++)
		put_bytes(out, find_capability(boolnames[i]) ? "\1" : "", 1);
	put_bytes(out, "", (sizeof(BUILT_IN_TERMINAL) + BOOLCOUNT) % 2);
	for (size_t i = 0; i < NUMCOUNT; i++) {
		found = find_capability(numnames[i]);
		put_short(out, found ? found->number : ABSENT);
	}
	for (size_t i = 0; i < STRCOUNT; i++) {
		found = find_capability(strnames[i]);
		put_short(out, found ? offset : ABSENT);
		offset += found ? strlen(found->text) + 1 : 0;
	}
	for (size_t i = 0; i < STRCOUNT; i++)
		if ((found = find_capability(strnames[i])))
			put_bytes(out, found->text, strlen(found->text) + 1);
}

char *terminfo__built_in(void)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return xstrdup("");
	fputs("hex:", out);
	put_header(out);
	put_capabilities(out);
	fclose(out);
	return text;
}
