#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/analyze/heap_profile.h"
#include "user/cmd/destination.h"
#include "user/cmd/heap_print.h"
#include "user/cmd/session.h"
#include "user/model/event_json.h"

#define TEXT_ROWS 10
#define JSON_HOLDERS 100
#define DEFAULT_INTERVAL_NS (30 * NS_PER_SEC)

struct heap_run {
	struct session_options session;
	struct destination destination;
	const char *baseline_path, *only_type;
	size_t top; /* 0 for the default */
	bool wants_growth, with_nodes;

	struct process_heaps heaps, baseline;
	VEC(const struct process *) awaited; /* of a live run: those that still owe a look */
	bool has_polled;
	size_t processes;
};

enum {
	KEY_TYPE = 0x100,
	KEY_TOP,
	KEY_GROWTH,
	KEY_BASELINE,
	KEY_NODES,
	KEY_MAX_MEMORY,
	KEY_TIMEOUT,
	KEY_SWAPPED,
};

static const struct argp_option heap_flags[] = {
	{ "type", KEY_TYPE, "GLOB[,GLOB]", 0, "Show who holds these types, by full or short name" },
	{ "top", KEY_TOP, "N", 0, "Rows in each table (default 10)" },
	{ "growth", KEY_GROWTH, NULL, 0,
	  "Show what grew: from a recording's first look to its last, or else as -d 30s does" },
	{ "baseline", KEY_BASELINE, "OLD", 0,
	  "Show what grew since the last look in the recording OLD" },
	{ "nodes", KEY_NODES, NULL, 0, "With --json, also print the tree that holders come from" },
	{ "max-memory", KEY_MAX_MEMORY, "SIZE", 0,
	  "Count types only, without holders, rather than use more memory than this" },
	{ "timeout", KEY_TIMEOUT, "DURATION", 0, "Cut a look short after this long" },
	{ "swapped", KEY_SWAPPED, NULL, 0, "Also read what is swapped out, which brings it back" },
	{ 0 },
};

/* Here -d is the time between two looks, and the run ends when the second is done. */
static void settle_options(struct heap_run *run, struct argp_state *state)
{
	struct session_options *session = &run->session;

	if (session->capture.command)
		argp_error(state,
			   "a command has no one moment to look at. Use 'clrbpf record --with "
			   "heap -- COMMAND', and then 'clrbpf heap -i FILE'");
	if (session->json && run->destination.format_name && !run->destination.path)
		argp_error(state, "--json takes stdout, so --format needs -o FILE");
	if (run->with_nodes && !session->json)
		argp_error(state,
			   "--nodes needs --json. For a picture of the tree, use -o FILE.html");
	run->wants_growth |= session->duration_ns > 0;
	if (run->baseline_path && run->wants_growth)
		argp_error(state, "--baseline is the earlier look, so leave out -d and --growth");
	if (run->wants_growth)
		session->capture.heap.interval_ns = session->duration_ns ?: DEFAULT_INTERVAL_NS;
	session->duration_ns = session->replay.duration_ns = 0;
	session->capture.heap.only_type = run->only_type;
}

static error_t parse_heap(int key, char *text, struct argp_state *state)
{
	struct heap_run *run = state->input;
	struct heap_options *heap = &run->session.capture.heap;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &run->destination;
		state->child_inputs[1] = state->child_inputs[2] = &run->session;
		return 0;
	case KEY_TYPE:
		if (!*text)
			option__refuse(state, "--type", text, "expected a name, such as Order");
		if (run->only_type)
			argp_error(state,
				   "--type can be given once; for several, write A,B or a glob");
		run->only_type = text;
		return 0;
	case KEY_TOP:
		run->top = option__int(state, "--top", text, 1, 100000);
		return 0;
	case KEY_GROWTH:
		run->wants_growth = true;
		return 0;
	case KEY_BASELINE:
		run->baseline_path = text;
		return 0;
	case KEY_NODES:
		run->with_nodes = true;
		return 0;
	case KEY_MAX_MEMORY:
		heap->memory_limit = option__bytes(state, "--max-memory", text);
		if (!heap->memory_limit)
			option__refuse(state, "--max-memory", text,
				       "expected a size, such as 500M");
		return 0;
	case KEY_TIMEOUT:
		heap->timeout_ns = option__duration(state, "--timeout", text, NS_PER_SEC);
		if (!heap->timeout_ns)
			option__refuse(state, "--timeout", text, "expected a time, such as 2m");
		return 0;
	case KEY_SWAPPED:
		heap->reads_swap = true;
		return 0;
	case ARGP_KEY_END:
		settle_options(run, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp heap_argp = {
	heap_flags,
	parse_heap,
	NULL,
	"Show what is alive on the GC heap and who holds it, by reading only: the process is not "
	"stopped, and no collection is forced. With -d, look twice, that far apart, and show what "
	"grew. With -o, write a flame graph of retained bytes, or of their growth."
	"\vExamples:\n"
	"  sudo clrbpf heap -p 1234\n"
	"  sudo clrbpf heap -p 1234 -d 30s\n"
	"  sudo clrbpf heap --name Shop --type Order\n"
	"  sudo clrbpf heap -p 1234 -o heap.html\n"
	"  clrbpf heap -i today.clrbpf --baseline monday.clrbpf",
	(const struct argp_child[]){
		{ &profile_destination_argp },
		{ &session_argp },
		{ &json_argp },
		{ 0 },
	},
};

static const struct process **find_awaited(struct heap_run *run, const struct process *process)
{
	vec_for_each(awaited, &run->awaited)
		if (*awaited == process)
			return awaited;
	return NULL;
}

static void report_loss(struct heap_run *run, const struct event *event)
{
	char label[PROFILE_LABEL_SIZE];

	if (run->session.json)
		event_json__print(stdout, event);
	/* In a recording, only the last attempt matters. */
	if (!text__equal(event->lost.what, HEAP_LOST) || !event->process)
		log__warn("lost %s: %s", event->lost.what ?: "events", event->lost.reason ?: "");
	else if (!run->session.replay.path)
		log__warn("cannot read the heap of %s: %s",
			  profile__process_label(label, event->process), event->lost.reason ?: "");
}

/* The processes that were there at the start are the ones to wait for. */
static void take_live(struct heap_run *run, const struct event *event)
{
	const struct process **awaited = find_awaited(run, event->process);
	const struct process_heap *heap;

	if (!awaited) {
		if (event->kind == EVENT_PROCESS && !run->has_polled)
			vec__push(&run->awaited, process__ref(event->process));
		return;
	}
	process_heaps__add(&run->heaps, event);
	heap = process_heaps__find(&run->heaps, event->process);
	if (event->kind == EVENT_EXIT ||
	    (heap && (heap->history.failure || heap->history.looks > (size_t)run->wants_growth))) {
		process__unref(*awaited);
		*awaited = run->awaited.items[--run->awaited.count];
	} else if (event->kind == EVENT_HEAP && run->awaited.count == 1) {
		log__info("looking again in %s; Ctrl-C shows the first look",
			  units__duration(run->session.capture.heap.interval_ns).text);
	}
}

static void handle(void *context, const struct event *event)
{
	struct heap_run *run = context;

	run->processes += event->kind == EVENT_PROCESS;
	if (event->kind == EVENT_LOST)
		report_loss(run, event);
	if (run->session.replay.path)
		process_heaps__add(&run->heaps, event);
	else if (event->process)
		take_live(run, event);
}

static bool tick(void *context, UNUSED struct source *source)
{
	struct heap_run *run = context;

	run->has_polled = true;
	return run->session.replay.path || run->awaited.count;
}

static void take_baseline(void *baseline, const struct event *event)
{
	process_heaps__add(baseline, event);
}

static bool read_baseline(struct heap_run *run)
{
	struct replay_options options = { run->baseline_path, .interest = { SUBJECT_HEAP } };

	return replay__all(&options, (struct event_sink){ take_baseline, &run->baseline });
}

static const struct heap_snapshot *find_earlier(const struct heap_run *run,
						const struct process_heap *heap, const char *label)
{
	const struct heap_snapshot *earlier = NULL;

	if (run->baseline_path)
		earlier = process_heaps__baseline(&run->baseline, heap->process);
	else if (run->wants_growth)
		earlier = heap_history__earlier(&heap->history);
	if (!earlier && run->baseline_path)
		log__warn("no growth to show for %s: '%s' has no look at an app of that name.",
			  label, run->baseline_path);
	else if (!earlier && run->wants_growth)
		log__warn("no growth to show for %s: there is only one look at it.", label);
	return earlier;
}

/* Holders are chosen when a look is taken, so a recording may have those of other types. */
static void check_type(const struct heap_printout *printout, const char *label)
{
	const struct heap_look *look = printout->summary->look;
	bool has_holders = text__equal(look->heap->heap.only_type, printout->only_type);
	bool is_listed = false;

	vec_for_each(row, &printout->summary->types)
		is_listed |= row->count > 0 && heap_printout__has_type(printout, row->now.type);
	if (!has_holders)
		log__warn("this look at %s was not taken with --type '%s', so its holders are not "
			  "those of that type.",
			  label, printout->only_type);
	if (!is_listed && !(has_holders && look->nodes.count))
		log__warn("no reachable object that was seen in %s matches --type '%s'.", label,
			  printout->only_type);
}

struct outputs {
	FILE *text; /* or NULL, like the next */
	struct profile *profile;
	size_t shown;
};

static void show(const struct heap_run *run, const struct process_heap *heap, const char *label,
		 struct outputs *outputs)
{
	const struct heap_snapshot *now = heap_history__last(&heap->history);
	const struct heap_snapshot *before = find_earlier(run, heap, label);
	struct heap_summary summary =
		heap_summary__make(&now->look, before ? &before->look : NULL,
				   run->top ?: (run->session.json ? JSON_HOLDERS : TEXT_ROWS));
	struct heap_printout printout = {
		&summary, now, before, run->top ?: SIZE_MAX, run->only_type, run->with_nodes,
	};

	if (run->only_type)
		check_type(&printout, label);
	if (run->session.json)
		heap_json__print(stdout, &printout);
	if (outputs->text) {
		printout.top = run->top ?: TEXT_ROWS;
		fputs(outputs->shown ? "\n\n" : "", outputs->text);
		heap_text__print(outputs->text, &printout);
	}
	if (outputs->profile)
		heap_profile__add(outputs->profile, &summary);
	outputs->shown++;
	heap_summary__free(&summary);
}

static bool has_any_growth(const struct heap_run *run)
{
	vec_for_each(heap, &run->heaps.all)
		if (run->baseline_path ? !!process_heaps__baseline(&run->baseline, heap->process)
				       : run->wants_growth && heap->history.looks > 1)
			return true;
	return false;
}

static bool show_all(struct heap_run *run, const struct profile_format *format)
{
	bool wants_file = !run->session.json || run->destination.path, is_written = true;
	struct outputs outputs = {};
	char label[PROFILE_LABEL_SIZE];

	if (wants_file && format != &profile_formats[0])
		outputs.profile = profile__new((struct profile_options){
			has_any_growth(run) ? PROFILE_HEAP_GROWTH : PROFILE_HEAP });
	else if (wants_file && !(outputs.text = destination__open(&run->destination)))
		return false;
	process_heaps__sort(&run->heaps);
	vec_for_each(heap, &run->heaps.all)
		if (heap->history.looks)
			show(run, heap, profile__process_label(label, heap->process), &outputs);
	if (outputs.text)
		is_written = destination__close(&run->destination);
	if (outputs.profile)
		is_written = destination__write_profile(&run->destination, format, outputs.profile);
	profile__free(outputs.profile);
	return is_written;
}

/* Says what is missing. Returns how many processes have a look. */
static size_t count_read(const struct heap_run *run)
{
	char label[PROFILE_LABEL_SIZE];
	size_t count = 0;

	vec_for_each(heap, &run->heaps.all) {
		count += heap->history.looks > 0;
		if (heap->history.failure && run->session.replay.path)
			log__warn("the last look at %s failed: %s",
				  profile__process_label(label, heap->process),
				  heap->history.failure);
	}
	if (!run->processes && !run->session.replay.path)
		log__warn("no .NET process matches");
	else if (!count && run->processes)
		log__error(run->session.replay.path ? "there is no look at a heap to show."
						    : "no heap was read.");
	return count;
}

static bool has_every_pid(const struct heap_run *run)
{
	vec_for_each(term, &run->session.selector.terms) {
		bool found = term->key != SELECT_PID;

		vec_for_each(heap, &run->heaps.all)
			found |= heap->process->pid == term->pid && heap->history.looks;
		if (!found)
			return false;
	}
	return true;
}

static int look(struct heap_run *run, const struct profile_format *format)
{
	int status;

	if (!destination__check(&run->destination, run->session.replay.path) ||
	    (run->baseline_path &&
	     !(destination__check(&run->destination, run->baseline_path) && read_baseline(run))))
		return STATUS_FAILED;
	status = session__run(&run->session, &(struct view){ handle, tick, run });
	run->destination.is_partial = session__replay_failed(&run->session, status);
	if (status != STATUS_DONE && !run->heaps.all.count)
		return status;
	if (count_read(run) ? !show_all(run, format) : run->processes)
		return STATUS_FAILED;
	return has_every_pid(run) ? status : STATUS_FAILED;
}

static int run_heap(int argc, char **argv)
{
	struct heap_run run = {
		.session.capture = { .interest = { SUBJECT_HEAP }, .heap.shows_progress = true },
	};
	const struct profile_format *format;
	int status;

	command__parse(&heap_argp, argc, argv, &run);
	format = destination__profile_format(&run.destination);
	status = format ? look(&run, format) : STATUS_BAD_USAGE;

	vec_for_each(process, &run.awaited)
		process__unref(*process);
	vec__free(&run.awaited);
	process_heaps__free(&run.heaps);
	process_heaps__free(&run.baseline);
	session_options__free(&run.session);
	return status;
}

const struct command heap_command = {
	"heap",
	"What is alive, who holds it, and what grows?",
	&heap_argp,
	run_heap,
};
