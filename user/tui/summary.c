#include "user/tui/summary.h"

#include <inttypes.h>

#include "user/tui/process_table.h"

#define GRAPH_LEAST_WIDTH 38
#define GRAPHS_ACROSS_LIMIT 4
#define LABEL_WIDTH 11
#define VALUE_WIDTH 9

struct graph {
	const char *label;
	enum figure figure;
	enum unit unit;
	const char *suffix;
};

/* Most important first: a short screen leaves out the last. */
static const struct graph graphs[] = {
	{ "CPU", FIGURE_CPU, UNIT_PERCENT, "%" },
	{ "GC pauses", FIGURE_PAUSED, UNIT_PERCENT, "%" },
	{ "Memory", FIGURE_RSS, UNIT_BYTES, "" },
	{ "Allocation", FIGURE_ALLOCATION, UNIT_BYTES, "/s" },
	{ "Exceptions", FIGURE_EXCEPTIONS, UNIT_RATE, "/s" },
	{ "Lock waits", FIGURE_LOCK_WAIT, UNIT_DURATION, "/s" },
	{ "Heap", FIGURE_HEAP, UNIT_BYTES, "" },
	{ "JIT", FIGURE_JITS, UNIT_RATE, "/s" },
	{ "Threads", FIGURE_THREADS, UNIT_COUNT, "" },
	{ "Pool", FIGURE_WORKERS, UNIT_COUNT, "" },
	{ "Pool queue", FIGURE_POOL_QUEUE, UNIT_COUNT, "" },
	{ "All GCs", FIGURE_GCS, UNIT_RATE, "/s" },
};

static int graphs_across(int width)
{
	return MIN(MAX(width / GRAPH_LEAST_WIDTH, 1), GRAPHS_ACROSS_LIMIT);
}

int summary__graph_lines(int width)
{
	return (int)ARRAY_SIZE(graphs) / graphs_across(width);
}

static void draw_graph(struct pen pen, const struct board *board, const struct watched *watched,
		       const struct graph *graph)
{
	double value = board__figure(board, watched, graph->figure);
	enum style style = figure__style(watched, graph->figure);
	struct pen label = pen__take(&pen, LABEL_WIDTH), figure = pen__take(&pen, VALUE_WIDTH);
	char *line =
		figure__sparkline(&watched->history, graph->figure, MAX(pen.right - pen.x - 2, 0));
	char text[64];

	pen__write(&label, STYLE_LABEL, graph->label);
	snprintf(text, sizeof(text), "%s%s ", format__number(value, graph->unit).text,
		 value < 0 ? "" : graph->suffix);
	pen__write_right(&figure, style ?: value > 0 ? STYLE_BOLD : STYLE_DIM, text);
	pen__write(&pen, style ?: STYLE_GRAPH, line);
	free(line);
}

static void draw_fact(struct pen *pen, const char *label, const char *value)
{
	if (!value)
		return;
	if (pen->x > pen->left)
		pen__write(pen, STYLE_PLAIN, "  ");
	pen__printf(pen, STYLE_LABEL, "%s ", label);
	pen__write(pen, STYLE_PLAIN, value);
}

static void draw_amount(struct pen *pen, const char *label, double amount, enum unit unit)
{
	if (amount >= 0)
		draw_fact(pen, label, format__number(amount, unit).text);
}

static void draw_facts(struct pen pen, const struct board *board, const struct watched *watched)
{
	const struct process *process = watched->process;
	double cpu_limit = board__figure(board, watched, FIGURE_CPU_LIMIT);
	char *pod =
		process->pod ? xasprintf("%s/%s", process->namespace ?: "", process->pod) : NULL;

	draw_fact(&pen, ".NET", process->runtime);
	draw_fact(&pen, "GC", enum__name(gc_mode_names, process->gc_mode));
	draw_fact(&pen, "ports", process->ports);
	draw_fact(&pen, "pod", pod);
	draw_fact(&pen, "container", process->container);
	draw_amount(&pen, "memory limit", board__figure(board, watched, FIGURE_MEMORY_LIMIT),
		    UNIT_BYTES);
	draw_amount(&pen, "CPU% limit", cpu_limit, UNIT_COUNT);
	draw_fact(&pen, "unit", process->unit);
	draw_fact(&pen, "user", process->user);
	if (process->started >= 0 && !watched->exit)
		draw_amount(&pen, "up", (double)(board->now - process->started), UNIT_DURATION);
	free(pod);
}

static void draw_verdict(struct pen pen, const struct watched *watched)
{
	if (watched->exit) {
		char *how = exit_event__describe(&watched->exit->exit);

		pen__printf(&pen, trouble__style(watched->trouble.worst) ?: STYLE_BOLD, "%s %s",
			    format__clock(watched->exit->time).text, how);
		free(how);
		return;
	}
	if (watched->process->traceable == false)
		pen__printf(&pen, STYLE_WARNING, "not traced: %s",
			    watched->process->reason ?: "the reason is not known");
	if (watched->trouble.summaries)
		pen__printf(&pen, trouble__style(watched->trouble.worst), "%s%s",
			    pen.x > pen.left ? "; " : "", watched->trouble.summaries);
	if (pen.x == pen.left)
		pen__write(&pen, STYLE_DIM,
			   watched->history.count ? "nothing found in the last few seconds"
						  : "waiting for its first figures");
}

void summary__draw(struct pen pen, const struct board *board, const struct watched *watched,
		   int graph_lines)
{
	char *title = xasprintf("%s (%" PRId64 ")", watched->process->name, watched->process->pid);
	int width = pen.right - pen.left, across = graphs_across(width);
	const struct graph *graph = graphs;

	pen__rule(&pen, title);
	free(title);
	draw_facts(pen, board, watched);
	pen__next_line(&pen);
	draw_verdict(pen, watched);
	for (int line = 0; line < MIN(graph_lines, summary__graph_lines(width)); line++) {
		pen__next_line(&pen);
		for (int i = 0; i < across; i++)
			draw_graph(pen__take(&pen, width / across), board, watched, graph++);
	}
}
