/* Types of known sizes, in a process that has no memory to hold any others. */
#pragma once

#include "clr/heap/types.h"

enum {
	FAKE_FREE_SPACE = 0x1000,
	FAKE_OBJECT = 0x2000,
	FAKE_WORD_ARRAY = 0x3000
};

/* An object takes 32 bytes, and an array 24 and its words. They last as long as the program. */
struct clr_types *fake_types(void);
