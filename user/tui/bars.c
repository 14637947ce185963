#include "user/tui/bars.h"

#include "user/tui/process_table.h"

#define MESSAGE_SHOWN_NS (10 * NS_PER_SEC)
#define HOSTNAME_FROM_WIDTH 100

enum style message__style(const struct message *message)
{
	if (message->level == LOG_LEVEL_ERROR)
		return STYLE_ALARM;
	return message->level == LOG_LEVEL_WARN ? STYLE_WARNING : STYLE_PLAIN;
}

void bars__draw_counts(struct pen *pen, const struct board *board)
{
	size_t running = 0, troubled = 0, exited = 0;

	board_for_each(watched, board) {
		exited += watched->exit != NULL;
		running += !watched->exit;
		troubled += !watched->exit && watched->trouble.worst;
	}
	pen__printf(pen, STYLE_PLAIN, "%zu process%s", running, running == 1 ? "" : "es");
	if (troubled) {
		pen__write(pen, STYLE_PLAIN, ", ");
		pen__printf(pen, STYLE_WARNING, "%zu in trouble", troubled);
	}
	if (exited)
		pen__printf(pen, STYLE_PLAIN, ", %zu exited", exited);
}

static void draw_host(struct pen *pen, const struct board *board)
{
	double busy = history__figure(&board->host_history, FIGURE_CPU_SHARE, board->window_ns);
	char *graph = figure__sparkline(&board->host_history, FIGURE_CPU_SHARE, 10);

	/* The host's figure comes with those of the processes, and goes stale without any. */
	if (busy >= 0 && board->now - board->counted_until < RATE_WINDOW_NS) {
		pen__write(pen, STYLE_LABEL, "  host CPU ");
		pen__printf(pen, STYLE_PLAIN, "%.0f%% ", MIN(busy, 100));
		if (pen->right - pen->x >= canvas__measure(graph))
			pen__write(pen, STYLE_GRAPH, graph);
	}
	free(graph);
}

static void draw_heading(const struct ui *ui, struct pen pen)
{
	const struct board *board = ui__board(ui);
	struct short_text clock = format__clock(board->now ?: UNKNOWN);
	char mode[32] = "";
	struct pen left;

	if (ui->frozen)
		snprintf(mode, sizeof(mode), " FROZEN ");
	else if (ui->has_ended)
		snprintf(mode, sizeof(mode), " END OF RECORDING ");
	else if (ui->speed)
		snprintf(mode, sizeof(mode), " REPLAY x%d ", ui->speed);
	left = pen__take(&pen, pen.right - (int)(strlen(mode) + strlen(clock.text)) - 1);
	pen__write(&pen, STYLE_SELECTED_WARNING, mode);
	pen__write_right(&pen, STYLE_PLAIN, clock.text);

	pen__write(&left, STYLE_BOLD, "clrbpf top  ");
	if (pen.right >= HOSTNAME_FROM_WIDTH && board->host && board->host->host.hostname)
		pen__printf(&left, STYLE_LABEL, "%.30s  ", board->host->host.hostname);
	bars__draw_counts(&left, board);
	draw_host(&left, board);
}

static void draw_status(struct ui *ui, struct pen pen)
{
	const struct board *board = ui__board(ui);
	const char *filter = ui__view(ui)->filter;
	const struct message *last =
		board->messages.count ? &board->messages.items[board->messages.count - 1] : NULL;

	pen__fill(&(struct pen){ pen.canvas, 0, pen.y, 0, pen.right }, STYLE_PLAIN, ' ');
	if (ui->is_editing_filter || filter[0]) {
		pen__write(&pen, STYLE_LABEL, "Filter: ");
		pen__write(&pen, STYLE_BOLD, filter);
		pen__write(&pen, ui->is_editing_filter ? STYLE_SELECTED : STYLE_PLAIN, " ");
		pen__write(&pen, STYLE_PLAIN, " ");
	}
	if (last && board->now - last->time < MESSAGE_SHOWN_NS)
		pen__write(&pen, message__style(last), last->text);
	else if (board->has_losses)
		pen__write(&pen, STYLE_DIM, "Some events were lost: m lists them.");
}

static void draw_key_bar(struct pen pen, const struct key_hint *hints)
{
	for (; hints->key; hints++) {
		if (canvas__measure(hints->key) + canvas__measure(hints->action) + 3 >
		    pen.right - pen.x)
			continue;
		pen__printf(&pen, STYLE_BOLD, pen.x ? " %s " : "%s ", hints->key);
		pen__printf(&pen, STYLE_SELECTED, "%s ", hints->action);
	}
	pen__fill(&pen, STYLE_SELECTED, ' ');
}

void bars__draw(struct ui *ui, struct canvas *canvas, const struct key_hint *hints)
{
	static const struct key_hint filter_hints[] = { { "Enter", "Keep" },
							{ "Esc", "Clear" },
							{ 0 } };

	draw_status(ui, canvas__pen(canvas, canvas->height - 2));
	draw_key_bar(canvas__pen(canvas, canvas->height - 1),
		     ui->is_editing_filter ? filter_hints : hints);
	draw_heading(ui, canvas__pen(canvas, 0));
}
