/* The terminal, through ncurses. There is only one, and it is put back however clrbpf ends. */
#pragma once

#include "user/tui/canvas.h"
#include "user/tui/keys.h"

/* Whether stdin and stdout are a terminal that can show a full screen. */
bool terminal__is_available(void);
/* Takes the widths of characters from a UTF-8 locale, if the user has one. */
void terminal__adopt_locale(void);

/* False if no description of the terminal works. */
bool terminal__start(void);
void terminal__stop(void);

/* Makes @canvas blank, and of the terminal's size. */
void terminal__prepare(struct canvas *canvas);
void terminal__show(const struct canvas *canvas);

/* Does not wait: PRESS_NONE if there is no key. */
int terminal__read_key(void);
