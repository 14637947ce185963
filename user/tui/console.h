/* Keeps log lines and a command's output off the screen, by putting them among the messages. */
#pragma once

#include "user/tui/board.h"

struct console {
	struct board *board;
	bool is_covered;     /* by the full screen */
	uint64_t last_shown; /* the number of the last message from before that */
	int command_pipe[2]; /* -1 without a command */
	char line[512];	     /* of the command's output, so far */
	size_t line_length;
};

/* From now on log lines are messages, and also go to stderr unless the screen covers that. */
void console__open(struct console *console, struct board *board, bool has_command);
void console__cover(struct console *console);
/* Takes what the command has written. Does not wait. */
void console__read_command(struct console *console);
/* Repeats on stderr the warnings that were covered; with @with_news, the last of all messages. */
void console__uncover(struct console *console, bool with_news);
void console__close(struct console *console);
