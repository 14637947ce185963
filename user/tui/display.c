#include "user/tui/display.h"

#include <poll.h>
#include <unistd.h>

#include "user/tui/terminal.h"

/* For what should be seen sooner than the next figures: a message, or a pane's first rows. */
#define SOON_NS (250 * NS_PER_MS)
#define KEYS_PER_STEP 256

bool display__start(struct display *display, struct feed *feed, struct console *console,
		    size_t sort, int64_t interval_ns)
{
	*display = (struct display){
		.feed = feed,
		.console = console,
		.interval_ns = interval_ns,
		.stepped_at = clock__monotonic(),
	};
	if (!terminal__start())
		return false;
	console__cover(console);
	ui__init(&display->ui, console->board, sort);
	display->ui.speed = feed__is_recording(feed);
	return true;
}

void display__stop(struct display *display)
{
	terminal__stop();
	console__uncover(display->console,
			 display->feed->state == SOURCE_ENDED && !display->ui.speed);
	process__unref(display->focused);
	canvas__free(&display->canvas);
	ui__free(&display->ui);
}

/* False if the terminal has gone. */
static bool wait_for_news(const struct display *display)
{
	struct pollfd watched[] = {
		{ STDIN_FILENO, POLLIN },
		{ display->feed->source->fd, POLLIN },
		{ display->console->command_pipe[0], POLLIN },
	};

	poll(watched, ARRAY_SIZE(watched), display->drawn_at ? SOURCE_POLL_MS : 0);
	return !(watched[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void collect(struct display *display)
{
	struct ui *ui = &display->ui;
	int64_t now = clock__monotonic();

	/* Freezing the screen pauses a recording, but not live capture. */
	if (!ui->speed || (!ui->frozen && !ui->has_ended))
		feed__step(display->feed, MIN(now - display->stepped_at, NS_PER_SEC) * ui->speed);
	display->stepped_at = now;
	board__advance(ui->live, display->feed->now);
	console__read_command(display->console);
	if (ui->speed && display->feed->state != SOURCE_MORE && !ui->has_ended) {
		ui->has_ended = true;
		display->drawn_at = 0;
	}
}

static void draw(struct display *display)
{
	terminal__prepare(&display->canvas);
	ui__draw(&display->ui, &display->canvas);
	display->drawn_at = clock__monotonic();
	display->drawn_counted = display->ui.live->counted_until;
	display->drawn_messages = display->ui.live->message_count;
}

static bool is_due(const struct display *display)
{
	const struct board *board = display->ui.live;
	int64_t waited = clock__monotonic() - display->drawn_at;
	int64_t slack = NS_PER_SEC / 2;
	bool is_bare =
		!display->ui.has_selection || board->message_count != display->drawn_messages;

	return !display->drawn_at || waited >= display->interval_ns + slack ||
	       board->counted_until - display->drawn_counted >= display->interval_ns - slack ||
	       (is_bare && waited >= SOON_NS);
}

/* Costly probes are on for one process, and only while a pane of it shows what they bring. */
static void follow_focus(struct display *display)
{
	struct source *source = display->feed->source;
	struct interest extra;
	const struct process *wanted = ui__focus(&display->ui, &extra);

	if (!source->ops->focus)
		return;
	if (display->focused && display->focused != wanted)
		source->ops->focus(source, display->focused, (struct interest){ 0 });
	if (wanted && (wanted != display->focused || extra.subjects != display->extra.subjects ||
		       extra.stacks != display->extra.stacks))
		source->ops->focus(source, wanted, extra);
	process__ref(wanted);
	process__unref(display->focused);
	display->focused = wanted;
	display->extra = extra;
}

bool display__step(struct display *display)
{
	bool has_drawn;
	int key;

	if (!wait_for_news(display))
		return false;
	collect(display);
	has_drawn = is_due(display);
	if (has_drawn)
		draw(display);
	for (int i = 0; i < KEYS_PER_STEP && (key = terminal__read_key()); i++) {
		ui__press(&display->ui, key);
		draw(display);
		has_drawn = true;
	}
	if (display->ui.wants_to_quit)
		return false;
	if (has_drawn)
		terminal__show(&display->canvas);
	follow_focus(display);
	return display->ui.speed || display->feed->state == SOURCE_MORE;
}
