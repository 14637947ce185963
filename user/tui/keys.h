/* A key is a Unicode character, or one of these. */
#pragma once

enum key {
	PRESS_NONE = 0,
	PRESS_TAB = '\t',
	PRESS_ENTER = '\n',
	PRESS_ESCAPE = 0x1b,
	PRESS_BACKSPACE = 0x7f,

	PRESS_UP = 0x110000, /* past the last character */
	PRESS_DOWN,
	PRESS_LEFT,
	PRESS_RIGHT,
	PRESS_PAGE_UP,
	PRESS_PAGE_DOWN,
	PRESS_HOME,
	PRESS_END,
	PRESS_BACK_TAB,
	PRESS_F1,
	PRESS_F3,
	PRESS_F4,
	PRESS_F6,
	PRESS_F10,
	PRESS_RESIZE,
};

#define PRESS_CONTROL(letter) ((letter) - 'A' + 1)
