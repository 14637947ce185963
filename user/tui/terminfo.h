/* A terminal description of our own, for a host or an image that has no terminfo files. */
#pragma once

#define BUILT_IN_TERMINAL "clrbpf-ansi"

/* The value for TERMINFO that makes ncurses find BUILT_IN_TERMINAL. Free the result. */
char *terminfo__built_in(void);
