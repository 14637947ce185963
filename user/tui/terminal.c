#define NCURSES_WIDECHAR 1

#include "user/tui/terminal.h"

#include <curses.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/text.h"
#include "user/tui/terminfo.h"

#define ESCAPE_DELAY_MS 50
#define DEFAULT_COLOUR (-1)

static const struct {
	short foreground, background;
	attr_t with_colour, without_colour;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_NORMAL, A_NORMAL },
	[STYLE_DIM] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_DIM, A_DIM },
	[STYLE_BOLD] = { DEFAULT_COLOUR, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_LABEL] = { COLOR_CYAN, DEFAULT_COLOUR, A_NORMAL, A_NORMAL },
	[STYLE_GRAPH] = { COLOR_GREEN, DEFAULT_COLOUR, A_NORMAL, A_NORMAL },
	[STYLE_WARNING] = { COLOR_YELLOW, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_ALARM] = { COLOR_RED, DEFAULT_COLOUR, A_BOLD, A_BOLD },
	[STYLE_HEADER] = { COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE },
	[STYLE_SELECTED] = { COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE },
	[STYLE_SELECTED_WARNING] = { COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_REVERSE | A_BOLD },
	[STYLE_SELECTED_ALARM] = { COLOR_WHITE, COLOR_RED, A_BOLD, A_REVERSE | A_BOLD },
};

/* Emulators send either form of a key, whatever their description says. */
static const struct {
	int code;
	enum key key;
	const char *sequences[4];
} special_keys[] = {
	{ KEY_UP, PRESS_UP, { "\033[A", "\033OA" } },
	{ KEY_DOWN, PRESS_DOWN, { "\033[B", "\033OB" } },
	{ KEY_RIGHT, PRESS_RIGHT, { "\033[C", "\033OC" } },
	{ KEY_LEFT, PRESS_LEFT, { "\033[D", "\033OD" } },
	{ KEY_PPAGE, PRESS_PAGE_UP, { "\033[5~" } },
	{ KEY_NPAGE, PRESS_PAGE_DOWN, { "\033[6~" } },
	{ KEY_HOME, PRESS_HOME, { "\033[H", "\033OH", "\033[1~", "\033[7~" } },
	{ KEY_END, PRESS_END, { "\033[F", "\033OF", "\033[4~", "\033[8~" } },
	{ KEY_BTAB, PRESS_BACK_TAB, { "\033[Z" } },
	{ KEY_F(1), PRESS_F1, { "\033OP", "\033[11~" } },
	{ KEY_F(3), PRESS_F3, { "\033OR", "\033[13~" } },
	{ KEY_F(4), PRESS_F4, { "\033OS", "\033[14~" } },
	{ KEY_F(6), PRESS_F6, { "\033[17~" } },
	{ KEY_F(10), PRESS_F10, { "\033[21~" } },
	{ KEY_ENTER, PRESS_ENTER },
	{ KEY_BACKSPACE, PRESS_BACKSPACE },
	{ KEY_RESIZE, PRESS_RESIZE },
};

/* Static, because a signal handler must reach it. */
static struct {
	SCREEN *screen;
	bool has_colour;
	struct termios modes;
	char reset[256];
	size_t reset_length;
} terminal;

bool terminal__is_available(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       !text__equal(getenv("TERM"), "dumb");
}

void terminal__adopt_locale(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	const char *name = "";

	for (size_t i = 0; i < ARRAY_SIZE(variables) && !name[0]; i++)
		name = getenv(variables[i]) ?: "";
	/* Any other encoding would need a converter, which a static binary cannot load. */
	if ((strcasestr(name, "utf-8") || strcasestr(name, "utf8")) && !setlocale(LC_CTYPE, name))
		setlocale(LC_CTYPE, "C.UTF-8");
}

/* Does what endwin() would, with only the calls that a signal handler may make. */
static void put_back(void)
{
	if (terminal.screen && write(STDOUT_FILENO, terminal.reset, terminal.reset_length) >= 0)
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
}

static void put_back_and_die(int number)
{
	put_back();
	raise(number);
}

static void prepare_for_sudden_end(void)
{
	static const char *const resets[] = { "sgr0", "op", "cnorm", "rmkx", "rmcup" };
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH,
					SIGTSTP, SIGTTIN, SIGTTOU };
	struct sigaction action = { .sa_handler = put_back_and_die, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(resets); i++) {
		const char *text = tigetstr(resets[i]) ?: "";
		size_t length = strcspn(text, "$"); /* up to a request for padding */

		if (length > sizeof(terminal.reset) - terminal.reset_length)
			continue;
		memcpy(terminal.reset + terminal.reset_length, text, length);
		terminal.reset_length += length;
	}
	for (int number = 1; number < NSIG; number++) {
		bool is_fatal = sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL;

		for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
			is_fatal &= number != harmless[i];
		if (is_fatal)
			sigaction(number, &action, NULL);
	}
	atexit(put_back);
	at_quick_exit(put_back);
}

static SCREEN *open_screen(void)
{
	SCREEN *screen = newterm(NULL, stdout, stdin);
	char *description;

	if (screen)
		return screen;
	description = terminfo__built_in();
	setenv("TERMINFO", description, true);
	free(description);
	return newterm(BUILT_IN_TERMINAL, stdout, stdin);
}

static void set_up_colours(void)
{
	const char *no_colour = getenv("NO_COLOR");

	terminal.has_colour = !(no_colour && no_colour[0]) && has_colors() && start_color() == OK &&
			      use_default_colors() == OK;
	for (short style = 1; terminal.has_colour && style < STYLE_COUNT; style++)
		init_pair(style, looks[style].foreground, looks[style].background);
}

static void set_up_keys(void)
{
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++)
		for (size_t j = 0; j < 4 && special_keys[i].sequences[j]; j++)
			if (!key_defined(special_keys[i].sequences[j]))
				define_key(special_keys[i].sequences[j], special_keys[i].code);
}

bool terminal__start(void)
{
	tcgetattr(STDIN_FILENO, &terminal.modes);
	/* A shell may export the size that the terminal once had, which ncurses would keep. */
	unsetenv("LINES");
	unsetenv("COLUMNS");
	terminal.screen = open_screen();
	if (!terminal.screen)
		return false;
	prepare_for_sudden_end();
	set_up_colours();
	set_up_keys();
	curs_set(0);
	return true;
}

void terminal__stop(void)
{
	endwin();
	delscreen(terminal.screen);
	terminal.screen = NULL;
}

void terminal__prepare(struct canvas *canvas)
{
	canvas__reset(canvas, COLS, LINES);
}

static wchar_t in_ascii(uint32_t character)
{
	static const wchar_t drawn[] = L"▁▂▃▄▅▆▇■·─…▲▼", stand_ins[] = L"_.-=+*##.-~^v";
	const wchar_t *found = wcschr(drawn, (wchar_t)character);

	if (character < 0x80)
		return (wchar_t)character;
	return found ? stand_ins[found - drawn] : L'?';
}

static void show_glyph(int x, int y, struct glyph glyph)
{
	wchar_t text[2] = { MB_CUR_MAX > 1 ? (wchar_t)glyph.character : in_ascii(glyph.character) };
	cchar_t cell;

	/* A character that this locale does not know would be spelled out, and move the rest. */
	if (wcwidth(text[0]) < 1)
		text[0] = L'?';
	if (terminal.has_colour)
		setcchar(&cell, text, looks[glyph.style].with_colour, (short)glyph.style, NULL);
	else
		setcchar(&cell, text, looks[glyph.style].without_colour, 0, NULL);
	mvadd_wch(y, x, &cell);
}

void terminal__show(const struct canvas *canvas)
{
	erase();
	for (int y = 0; y < canvas->height; y++)
		for (int x = 0; x < canvas->width; x++)
			if (canvas__line(canvas, y)[x].character)
				show_glyph(x, y, canvas__line(canvas, y)[x]);
	refresh();
}

int terminal__read_key(void)
{
	wint_t code;
	int kind = get_wch(&code);

	if (kind == ERR)
		return PRESS_NONE;
	if (kind == KEY_CODE_YES) {
		for (size_t i = 0; i < ARRAY_SIZE(special_keys); i++)
			if (special_keys[i].code == (int)code)
				return (int)special_keys[i].key;
		return PRESS_RESIZE; /* which only draws again */
	}
	if (code == PRESS_CONTROL('L'))
		clearok(curscr, true);
	if (code == PRESS_CONTROL('H'))
		return PRESS_BACKSPACE;
	return code == '\r' ? PRESS_ENTER : (int)code;
}
