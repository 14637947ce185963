/* The full screen at work: it waits for events and keys, and draws when there is something new. */
#pragma once

#include "user/tui/console.h"
#include "user/tui/feed.h"
#include "user/tui/ui.h"

struct display {
	struct feed *feed;
	struct console *console;
	struct ui ui;
	struct canvas canvas;
	int64_t interval_ns;

	int64_t stepped_at, drawn_at; /* by the monotonic clock */
	int64_t drawn_counted;	      /* the board's counted_until at that time */
	uint64_t drawn_messages;

	const struct process *focused; /* NULL if no process has anything extra traced */
	struct interest extra;
};

/* Takes over the terminal. False if that cannot be done. @sort is a column of the list. */
bool display__start(struct display *display, struct feed *feed, struct console *console,
		    size_t sort, int64_t interval_ns);
/* Takes SOURCE_POLL_MS at most. False once the user has quit or live capture has ended. */
bool display__step(struct display *display);
void display__stop(struct display *display);
