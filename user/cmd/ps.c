#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "user/capture/survey.h"
#include "user/cmd/session.h"
#include "user/model/event_json.h"

#define COLUMN_WIDTH_LIMIT 64

enum column {
	COLUMN_PID,
	COLUMN_NAME,
	COLUMN_USER,
	COLUMN_CONTAINER,
	COLUMN_POD,
	COLUMN_UNIT,
	COLUMN_RUNTIME,
	COLUMN_GC,
	COLUMN_MEMORY,
	COLUMN_PORTS,
	COLUMN_TRACEABLE,
	COLUMN_COUNT,
};

static const char *const headings[COLUMN_COUNT] = {
	"PID",	   "NAME", "USER",   "CONTAINER", "NAMESPACE/POD", "UNIT",
	"RUNTIME", "GC",   "MEMORY", "PORTS",	  "TRACEABLE",
};

/* A cell is NULL where there is nothing to say. */
struct row {
	char *cells[COLUMN_COUNT];
};

struct ps {
	struct session_options options;
	VEC(struct row) rows;
	size_t found;
	VEC(struct event *) recorded; /* the first event about each process */
};

static struct row make_row(const struct process *process)
{
	return (struct row){ {
		xasprintf("%" PRId64, process->pid),
		xstrdup(process->name),
		process->user ? xstrdup(process->user) : xasprintf("%" PRId64, process->uid),
		xstrdup(process->container),
		process->pod ? xasprintf("%s/%s", process->namespace ?: "?", process->pod) : NULL,
		xstrdup(process->unit),
		xstrdup(process->runtime),
		xstrdup(enum__name(gc_mode_names, process->gc_mode)),
		xstrdup(units__bytes(process->rss_bytes).text),
		xstrdup(process->ports),
		process->traceable == true ? xstrdup("yes") : xasprintf("no: %s", process->reason),
	} };
}

static void list(struct ps *ps, const struct event *event)
{
	ps->found++;
	if (ps->options.json)
		event_json__print(stdout, event);
	else
		vec__push(&ps->rows, make_row(event->process));
}

static void add_process(void *context, const struct process *process,
			struct runtime *runtime UNUSED)
{
	struct event event = event__make(EVENT_PROCESS, clock__wall(), process);

	list(context, &event);
}

static void add_recorded(void *context, const struct event *event)
{
	struct ps *ps = context;

	if (event->kind != EVENT_PROCESS)
		return;
	while (ps->recorded.count < event->process->id)
		vec__push(&ps->recorded, NULL);
	if (!ps->recorded.items[event->process->id - 1])
		ps->recorded.items[event->process->id - 1] = event__clone(event);
}

/* At the end, when all that was ever learnt about each process is in. */
static bool list_recorded(struct ps *ps)
{
	struct replay_options *replay = &ps->options.replay;
	bool replayed;

	replay->selector = &ps->options.selector;
	replay->later_subjects = SUBJECT_USAGE; /* spares reading the events */
	replayed = replay__all(replay, (struct event_sink){ add_recorded, ps });
	vec_for_each(event, &ps->recorded) {
		if (*event)
			list(ps, *event);
		event__free(*event);
	}
	vec__free(&ps->recorded);
	return replayed;
}

static void print_row(const char *const *cells, const int widths[COLUMN_COUNT])
{
	for (int i = 0; i < COLUMN_TRACEABLE; i++) {
		text__print_column(stdout, cells[i] ?: "-", widths[i]);
		fputs("  ", stdout);
	}
	text__print(stdout, cells[COLUMN_TRACEABLE]);
	putchar('\n');
}

static void print_table(const struct ps *ps)
{
	char shown[COLUMN_WIDTH_LIMIT + 1];
	int widths[COLUMN_COUNT];

	for (int i = 0; i < COLUMN_COUNT; i++) {
		widths[i] = (int)strlen(headings[i]);
		vec_for_each(row, &ps->rows) {
			int width =
				(int)strlen(text__printable(shown, sizeof(shown), row->cells[i]));

			widths[i] = MAX(widths[i], width);
		}
	}
	print_row(headings, widths);
	vec_for_each(row, &ps->rows)
		print_row((const char *const *)row->cells, widths);
}

static error_t parse_ps(int key, char *text UNUSED, struct argp_state *state)
{
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = state->child_inputs[1] = state->input;
	state->child_inputs[2] = &((struct session_options *)state->input)->replay;
	return 0;
}

static const struct argp ps_argp = {
	.parser = parse_ps,
	.doc = "List the .NET processes on this host, and whether each can be traced. It only "
	       "reads."
	       "\vExamples:\n"
	       "  sudo clrbpf ps\n"
	       "  sudo clrbpf ps --pod 'shop/*' --json",
	.children =
		(const struct argp_child[]){
			{ &json_argp }, { &selector_argp }, { &replay_argp }, { 0 } },
};

static int run_ps(int argc, char **argv)
{
	struct ps ps = { 0 };
	bool looked;

	command__parse(&ps_argp, argc, argv, &ps.options);
	looked = ps.options.replay.path ? list_recorded(&ps)
					: survey__each(&ps.options.selector, add_process, &ps);
	if (ps.rows.count)
		print_table(&ps);
	if (looked && !ps.found && !ps.options.replay.path)
		log__info("no %s.NET process is running",
			  ps.options.selector.terms.count ? "matching " : "");

	vec_for_each(row, &ps.rows)
		for (int i = 0; i < COLUMN_COUNT; i++)
			free(row->cells[i]);
	vec__free(&ps.rows);
	session_options__free(&ps.options);
	return looked ? STATUS_DONE : STATUS_FAILED;
}

const struct command ps_command = { "ps", "The .NET processes here, and what can be traced",
				    &ps_argp, run_ps };
