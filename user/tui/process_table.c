#include "user/tui/process_table.h"

#include <strings.h>

#define GRAPH_WIDTH 10

enum {
	PID,
	FLAG,
	APP,
	PORTS,
	USER,
	CONTAINER,
	POD,
	RUNTIME,
	CPU,
	CPU_GRAPH,
	THROTTLED,
	MEMORY,
	MEMORY_LIMIT,
	MEMORY_SHARE,
	HEAP,
	ALLOCATION,
	GCS,
	GEN0,
	GEN1,
	GEN2,
	PAUSED,
	PAUSED_GRAPH,
	LONGEST_PAUSE,
	REQUESTS,
	REQUEST_ERRORS,
	IN_FLIGHT,
	EXCEPTIONS,
	JITS,
	LOCK_WAIT,
	THREADS,
	WORKERS,
	POOL_QUEUE,
	WORK_ITEMS,
	TIMERS,
	FINALIZER_QUEUE,
	OPEN_FILES,
	STATE,
	PROCESS_COLUMNS,
};

/* clang-format off */
static const struct column columns[PROCESS_COLUMNS] = {
	[PID] = { "PID", UNIT_ID, 5, 0, "process id, as clrbpf sees it", COLUMN_RISING, "pid", 'N' },
	[FLAG] = { "!", UNIT_COUNT, 1, 0, "trouble: * a warning, ! an alarm; x exited, ? not traced", 0, "severity", 'T' },
	[APP] = { "APP", UNIT_TEXT, 15, 0, "name of the app", COLUMN_NAME, "process" },
	[PORTS] = { "PORTS", UNIT_TEXT, 11, 2, "TCP ports on which it listens", COLUMN_OPTIONAL, "ports" },
	[USER] = { "USER", UNIT_TEXT, 8, 9, "its user", 0, "user" },
	[CONTAINER] = { "CONTAINER", UNIT_TEXT, 12, 4, "its container", COLUMN_OPTIONAL, "container" },
	[POD] = { "POD", UNIT_TEXT, 14, 4, "its Kubernetes pod", COLUMN_OPTIONAL | COLUMN_NAME, "pod" },
	[RUNTIME] = { ".NET", UNIT_TEXT, 9, 4, "version of the runtime", 0, "runtime" },
	[CPU] = { "CPU%", UNIT_PERCENT, 4, 0, "CPU time; 100 is one core", 0, "cpu_percent", 'P' },
	[CPU_GRAPH] = { "CPU 10s", UNIT_GRAPH, 0, 6, "the same, second by second" },
	[THROTTLED] = { "THROT%", UNIT_PERCENT, 4, 8, "time held back by a CPU quota", COLUMN_OPTIONAL, "throttled_percent" },
	[MEMORY] = { "MEM", UNIT_BYTES, 5, 1, "resident memory", 0, "rss_bytes", 'M' },
	[MEMORY_LIMIT] = { "LIMIT", UNIT_BYTES, 5, 8, "tightest memory limit of its cgroups", COLUMN_OPTIONAL, "memory_limit_bytes" },
	[MEMORY_SHARE] = { "LIM%", UNIT_PERCENT, 4, 1, "how much of that limit the cgroup uses", COLUMN_OPTIONAL, "memory_limit_percent" },
	[HEAP] = { "HEAP", UNIT_BYTES, 5, 2, "objects on the GC heap, garbage included", 0, "heap_bytes", 'H' },
	[ALLOCATION] = { "ALLOC/s", UNIT_BYTES, 5, 2, "bytes allocated a second", 0, "allocation_rate", 'A' },
	[GCS] = { "GC/s", UNIT_RATE, 4, 3, "collections a second", 0, "gc_rate" },
	[GEN0] = { "G0/s", UNIT_RATE, 4, 5, "of generation 0", 0, "gen0_rate" },
	[GEN1] = { "G1/s", UNIT_RATE, 4, 5, "of generation 1", 0, "gen1_rate" },
	[GEN2] = { "G2/s", UNIT_RATE, 4, 5, "of generation 2", 0, "gen2_rate" },
	[PAUSED] = { "GC%", UNIT_PERCENT, 4, 1, "share of time paused for GC", 0, "gc_pause_percent", 'G' },
	[PAUSED_GRAPH] = { "GC% 10s", UNIT_GRAPH, 0, 8, "the same, second by second" },
	[LONGEST_PAUSE] = { "PAUSE", UNIT_DURATION, 5, 2, "longest GC pause of the last minute", 0, "longest_pause_ms" },
	[REQUESTS] = { "REQ/s", UNIT_RATE, 5, 1, "HTTP requests answered a second", COLUMN_OPTIONAL, "request_rate" },
	[REQUEST_ERRORS] = { "5XX/s", UNIT_RATE, 5, 3, "of those, with a status of 500 or more", COLUMN_OPTIONAL, "request_error_rate" },
	[IN_FLIGHT] = { "INFL", UNIT_COUNT, 4, 1, "HTTP requests in flight", COLUMN_OPTIONAL, "requests_in_flight" },
	[EXCEPTIONS] = { "EXC/s", UNIT_RATE, 5, 1, "exceptions thrown a second", 0, "exception_rate", 'E' },
	[JITS] = { "JIT/s", UNIT_RATE, 4, 4, "methods compiled a second", 0, "jit_rate", 'J' },
	[LOCK_WAIT] = { "LOCK", UNIT_DURATION, 5, 1, "time that threads wait for a Monitor, each second", 0, "lock_wait_ms_per_second", 'L' },
	[THREADS] = { "THR", UNIT_COUNT, 3, 3, "threads", 0, "threads" },
	[WORKERS] = { "POOL", UNIT_COUNT, 3, 4, "thread-pool workers", 0, "pool_workers" },
	[POOL_QUEUE] = { "QUEUE", UNIT_COUNT, 4, 2, "work items that wait for one", COLUMN_OPTIONAL, "pool_queue" },
	[WORK_ITEMS] = { "DONE/s", UNIT_RATE, 5, 7, "work items completed a second", COLUMN_OPTIONAL, "pool_completed_rate" },
	[TIMERS] = { "TIMERS", UNIT_COUNT, 4, 9, "active timers", COLUMN_OPTIONAL, "timers" },
	[FINALIZER_QUEUE] = { "FINAL", UNIT_COUNT, 4, 9, "dead objects that wait for their finalizer", COLUMN_OPTIONAL, "finalizer_queue" },
	[OPEN_FILES] = { "FILES", UNIT_COUNT, 4, 9, "open files and sockets", COLUMN_OPTIONAL, "open_files" },
	[STATE] = { "TROUBLE", UNIT_TEXT, 12, 1, "what triage finds in the last few seconds, or why there are no figures", 0, "trouble" },
};
/* clang-format on */

const struct table_layout process_layout = { columns, PROCESS_COLUMNS, FLAG, CPU };

static const struct {
	size_t column;
	enum figure figure;
} figure_columns[] = {
	{ CPU, FIGURE_CPU },
	{ CPU_GRAPH, FIGURE_CPU },
	{ THROTTLED, FIGURE_THROTTLED },
	{ MEMORY, FIGURE_RSS },
	{ MEMORY_LIMIT, FIGURE_MEMORY_LIMIT },
	{ MEMORY_SHARE, FIGURE_MEMORY_SHARE },
	{ HEAP, FIGURE_HEAP },
	{ ALLOCATION, FIGURE_ALLOCATION },
	{ GCS, FIGURE_GCS },
	{ GEN0, FIGURE_GEN0 },
	{ GEN1, FIGURE_GEN1 },
	{ GEN2, FIGURE_GEN2 },
	{ PAUSED, FIGURE_PAUSED },
	{ PAUSED_GRAPH, FIGURE_PAUSED },
	{ LONGEST_PAUSE, FIGURE_LONGEST_PAUSE },
	{ REQUESTS, FIGURE_REQUESTS },
	{ REQUEST_ERRORS, FIGURE_REQUEST_ERRORS },
	{ IN_FLIGHT, FIGURE_IN_FLIGHT },
	{ EXCEPTIONS, FIGURE_EXCEPTIONS },
	{ JITS, FIGURE_JITS },
	{ LOCK_WAIT, FIGURE_LOCK_WAIT },
	{ THREADS, FIGURE_THREADS },
	{ WORKERS, FIGURE_WORKERS },
	{ POOL_QUEUE, FIGURE_POOL_QUEUE },
	{ WORK_ITEMS, FIGURE_WORK_ITEMS },
	{ TIMERS, FIGURE_TIMERS },
	{ FINALIZER_QUEUE, FIGURE_FINALIZER_QUEUE },
	{ OPEN_FILES, FIGURE_OPEN_FILES },
};

static const struct {
	enum figure figure;
	enum finding_kind kind;
} evidence[] = {
	{ FIGURE_CPU, FINDING_CPU_HOTSPOT },
	{ FIGURE_THROTTLED, FINDING_CPU_THROTTLED },
	{ FIGURE_RSS, FINDING_MEMORY_PRESSURE },
	{ FIGURE_MEMORY_SHARE, FINDING_MEMORY_PRESSURE },
	{ FIGURE_GCS, FINDING_INDUCED_GC },
	{ FIGURE_GEN2, FINDING_LOH_CHURN },
	{ FIGURE_PAUSED, FINDING_GC_PRESSURE },
	{ FIGURE_LONGEST_PAUSE, FINDING_GC_PRESSURE },
	{ FIGURE_EXCEPTIONS, FINDING_EXCEPTION_STORM },
	{ FIGURE_JITS, FINDING_JIT_STORM },
	{ FIGURE_LOCK_WAIT, FINDING_LOCK_CONTENTION },
	{ FIGURE_WORKERS, FINDING_THREADPOOL_STARVATION },
	{ FIGURE_POOL_QUEUE, FINDING_THREADPOOL_STARVATION },
};

int process_table__column(const char *name)
{
	if (!strcasecmp(name, "memory") || !strcasecmp(name, "rss"))
		name = "MEM";
	for (int i = 0; i < PROCESS_COLUMNS; i++)
		if (columns[i].key &&
		    (!strcasecmp(name, columns[i].key) || !strcasecmp(name, columns[i].title)))
			return i;
	/* Or how a title starts: cpu for CPU%, exc for EXC/s. */
	for (int i = 0; i < PROCESS_COLUMNS; i++)
		if (columns[i].key && strlen(name) == strcspn(columns[i].title, "%/") &&
		    !strncasecmp(name, columns[i].title, strlen(name)))
			return i;
	return UNKNOWN;
}

enum style trouble__style(enum trouble_level level)
{
	static const enum style styles[] = { STYLE_PLAIN, STYLE_WARNING, STYLE_ALARM };

	return styles[level];
}

enum style figure__style(const struct watched *watched, enum figure figure)
{
	for (size_t i = 0; !watched->exit && i < ARRAY_SIZE(evidence); i++)
		if (evidence[i].figure == figure)
			return trouble__style(watched->trouble.of_kind[evidence[i].kind]);
	return STYLE_PLAIN;
}

/* What the tallest bar stands for, unless the series goes higher. UNKNOWN if nothing is natural. */
static double natural_top(const struct history *history, enum figure figure)
{
	static const double tops[FIGURE_COUNT] = {
		[FIGURE_CPU] = 100,
		[FIGURE_CPU_SHARE] = 100,
		[FIGURE_PAUSED] = 20,
		[FIGURE_EXCEPTIONS] = 1000,
		[FIGURE_LOCK_WAIT] = 2 * NS_PER_SEC,
	};

	if (figure == FIGURE_RSS)
		return history__figure(history, FIGURE_MEMORY_LIMIT, 0);
	return tops[figure] > 0 ? tops[figure] : UNKNOWN;
}

char *figure__sparkline(const struct history *history, enum figure figure, size_t width)
{
	double series[HISTORY_LENGTH], top = natural_top(history, figure), largest = 0;

	width = MIN(width, HISTORY_LENGTH);
	history__series(history, figure, series, width);
	for (size_t i = 0; i < width; i++)
		largest = MAX(largest, series[i]);
	/* With headroom, so that a steady figure does not look as if it had hit a limit. */
	return format__sparkline(series, width, top < 0 ? largest * 1.5 : MAX(top, largest));
}

static void fill_state(struct table *table, struct row *row)
{
	static const char *const marks[] = { "", "*", "!" };
	const struct watched *watched = row->item;
	enum trouble_level level = watched->trouble.worst;
	struct cell *flag = &row->cells[FLAG], *state = &row->cells[STATE];

	*flag = (struct cell){ level, marks[level], trouble__style(level) };
	state->style = row->cells[APP].style = flag->style;
	if (watched->exit) {
		row->style = STYLE_DIM;
		flag->text = "x";
		state->text = table__keep(table, exit_event__describe(&watched->exit->exit));
	} else if (level) {
		state->text = watched->trouble.words;
	} else if (watched->process->traceable == false) {
		flag->text = "?";
		*state = (struct cell){ UNKNOWN, "not traced", STYLE_DIM };
	} else if (watched->history.count) {
		state->text = "";
	}
}

static void fill_figures(struct table *table, struct row *row, const struct board *board)
{
	const struct watched *watched = row->item;

	for (size_t i = 0; i < ARRAY_SIZE(figure_columns); i++) {
		enum figure figure = figure_columns[i].figure;
		struct cell *cell = &row->cells[figure_columns[i].column];

		cell->number = board__figure(board, watched, figure);
		cell->style = figure__style(watched, figure);
		if (columns[figure_columns[i].column].unit != UNIT_GRAPH)
			continue;
		cell->text = table__keep(table,
					 figure__sparkline(&watched->history, figure, GRAPH_WIDTH));
		cell->style = cell->style ?: watched->exit ? STYLE_DIM : STYLE_GRAPH;
	}
	/* With no quota there is nothing to show, and the column can go. */
	if (board__figure(board, watched, FIGURE_CPU_LIMIT) < 0)
		row->cells[THROTTLED].number = UNKNOWN;
}

void process_table__fill(struct table *table, const struct board *board)
{
	table->layout = &process_layout;
	board_for_each(watched, board) {
		const struct process *process = watched->process;
		struct row *row = table__add_row(table, watched->id, watched);

		row->cells[PID].number = (double)process->pid;
		row->cells[APP].text = process->name;
		row->cells[PORTS].text = process->ports;
		row->cells[USER].text = process->user;
		row->cells[CONTAINER].text = process->container;
		row->cells[POD].text = process->pod;
		row->cells[RUNTIME].text = process->runtime;
		fill_figures(table, row, board);
		fill_state(table, row);
	}
}
