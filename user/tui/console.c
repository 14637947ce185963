#include "user/tui/console.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

#define REPEATED_MESSAGES 10

static void print_line(enum log_level level, const char *line)
{
	fprintf(stderr, "clrbpf: %s", level == LOG_LEVEL_WARN ? "warning: " : "");
	text__print(stderr, line);
	fputc('\n', stderr);
}

static void take_log_line(enum log_level level, const char *line, void *context)
{
	struct console *console = context;

	if (!console->is_covered || !isatty(STDERR_FILENO))
		print_line(level, line);
	/* The first line only says that tracing has begun, which the screen shows anyway. */
	if (console->is_covered || level <= LOG_LEVEL_WARN)
		board__log(console->board, level, line);
}

void console__open(struct console *console, struct board *board, bool has_command)
{
	*console = (struct console){ .board = board, .command_pipe = { -1, -1 } };
	if (has_command && pipe2(console->command_pipe, O_CLOEXEC) == 0)
		fcntl(console->command_pipe[0], F_SETFL, O_NONBLOCK);
	log__set_sink(take_log_line, console);
}

void console__cover(struct console *console)
{
	console->is_covered = true;
	console->last_shown = console->board->message_count;
}

static void end_line(struct console *console)
{
	console->line[console->line_length] = '\0';
	if (console->line_length)
		board__log(console->board, LOG_LEVEL_INFO, console->line);
	console->line_length = 0;
}

void console__read_command(struct console *console)
{
	char bytes[65536]; /* all that a pipe holds */
	ssize_t count = console->command_pipe[0] < 0
				? 0
				: read(console->command_pipe[0], bytes, sizeof(bytes));

	for (ssize_t i = 0; i < count; i++) {
		if (bytes[i] == '\n')
			end_line(console);
		else if (console->line_length < sizeof(console->line) - 1)
			console->line[console->line_length++] = bytes[i];
	}
}

void console__uncover(struct console *console, bool with_news)
{
	const struct board *board = console->board;

	console__read_command(console);
	end_line(console);
	console->is_covered = false;
	vec_for_each(message, &board->messages) {
		bool is_warning = message->kind == EVENT_HOST && message->level <= LOG_LEVEL_WARN;
		bool is_news =
			with_news && message->number + REPEATED_MESSAGES > board->message_count;

		if (message->number > console->last_shown &&
		    (is_warning ? isatty(STDERR_FILENO) : is_news))
			print_line(message->level, message->text);
	}
}

void console__close(struct console *console)
{
	log__set_sink(NULL, NULL);
	close_fd(&console->command_pipe[0]);
	close_fd(&console->command_pipe[1]);
}
