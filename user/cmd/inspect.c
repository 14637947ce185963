#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "base/worker.h"
#include "clr/heap/values/inspection.h"
#include "clr/heap/values/value_print.h"
#include "user/capture/survey.h"
#include "user/cmd/session.h"
#include "user/model/event_json.h"
#include "user/proc/dotnet_process.h"

#define TIMEOUT_NS (10 * NS_PER_SEC)
#define MEMORY_LIMIT (1ULL << 30)
#define DEPTH_LIMIT 32
#define CANDIDATES_SHOWN 30

enum {
	KEY_DEPTH = 0x100,
	KEY_ELEMENTS,
	KEY_CHARS,
	KEY_RAW,
};

struct inspect {
	struct session_options options;
	struct expression expression;
	struct value_limits limits;
	VEC(const struct process *) processes;
};

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void explain(const struct process *process, struct no_match *no_match)
{
	size_t count = no_match->candidates.count;

	log__error("%s (%" PRId64 "): %s", process->name, process->pid, no_match->text);
	vec__sort(&no_match->candidates, compare_texts);
	for (size_t i = 0; i < MIN(count, CANDIDATES_SHOWN); i++)
		log__error("  %s", no_match->candidates.items[i]);
	if (count > CANDIDATES_SHOWN)
		log__error("  and %zu more", count - CANDIDATES_SHOWN);
}

static void print_json(const struct process *process, const struct inspected *result)
{
	struct json json = { stdout };

	event_json__begin(&json, "value", clock__wall(), process);
	json__string(&json, "name", result->name);
	json__string(&json, "assembly", result->assembly);
	value__add_json(&json, &result->value);
	json__end_line(&json);
}

static void print_text(const struct process *process, const struct inspected *result,
		       bool is_one_of_many)
{
	if (is_one_of_many) {
		fputs("# ", stdout);
		text__print(stdout, process->name);
		printf(" (%" PRId64 "), assembly ", process->pid);
		text__print(stdout, result->assembly);
		putchar('\n');
	}
	value__print(stdout, result->name, &result->value);
}

/* False if there was nothing to show. */
static bool show(const struct inspect *inspect, const struct process *process,
		 struct clr_runtime *runtime)
{
	struct inspection inspection;
	bool has_shown = false;

	inspection__run(&inspection, runtime, &inspect->expression, &inspect->limits, TIMEOUT_NS);
	vec_for_each(result, &inspection.results) {
		if (result->no_match.text)
			explain(process, &result->no_match);
		else if (inspect->options.json)
			print_json(process, result);
		else
			print_text(process, result,
				   inspect->processes.count > 1 || inspection.results.count > 1);
		has_shown |= !result->no_match.text;
		fflush(stdout);
		if (result->is_cut_short)
			log__warn("this is only a part: one look reads at most %s values and %s "
				  "characters, in %s",
				  units__count(VALUE_LIMIT).text,
				  units__count(VALUE_CHARACTER_LIMIT).text,
				  units__duration(TIMEOUT_NS).text);
	}
	inspection__free(&inspection);
	return has_shown;
}

/* The child prints for itself, so no limit on its output or its time may end it under a pager. */
static bool show_without_privileges(const struct inspect *inspect, const struct process *process,
				    struct clr_runtime *runtime)
{
	pid_t child = fork();
	int status = 0;

	if (!child) {
		if (worker__confine(&(struct worker_limits){ MEMORY_LIMIT, UINT64_MAX, INT64_MAX }))
			_exit(show(inspect, process, runtime) ? STATUS_DONE : STATUS_FAILED);
		log__error("the reader could not give up its privileges");
		_exit(STATUS_FAILED);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0) {
		log__error("cannot start a reader: %s", strerror(errno));
		return false;
	}
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
		log__error("the reader was ended by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "?");
	return !status;
}

static bool inspect_process(const struct inspect *inspect, const struct process *process)
{
	struct dotnet_process target;
	bool has_shown = dotnet_process__open(&target, (pid_t)process->pid) &&
			 show_without_privileges(inspect, process, target.clr);

	dotnet_process__close(&target);
	return has_shown;
}

static void add_process(void *context, const struct process *process,
			struct runtime *runtime UNUSED)
{
	struct inspect *inspect = context;

	vec__push(&inspect->processes, process__ref(process));
}

static bool inspect_all(struct inspect *inspect)
{
	bool has_shown = false;

	if (!survey__each(&inspect->options.selector, add_process, inspect))
		return false;
	if (!inspect->processes.count)
		log__error("no %s.NET process is running",
			   inspect->options.selector.terms.count ? "matching " : "");
	if (inspect->expression.address && inspect->processes.count > 1) {
		log__error("an address belongs to one process, and %zu are selected. Use -p PID.",
			   inspect->processes.count);
		return false;
	}
	vec_for_each(process, &inspect->processes)
		has_shown |= inspect_process(inspect, *process);
	if (has_shown && !inspect->options.json)
		log__info("an address is good only until the next GC");
	return has_shown;
}

static const struct argp_option inspect_options[] = {
	{ "depth", KEY_DEPTH, "N", 0, "Open objects this many references deep (default 2)" },
	{ "elements", KEY_ELEMENTS, "N", 0, "Show this many of each collection (default 10)" },
	{ "chars", KEY_CHARS, "N", 0, "Cut strings after this many characters (default 200)" },
	{ "raw", KEY_RAW, NULL, 0, "Show a collection's own fields, not its elements" },
	{ 0 },
};

static error_t parse_inspect(int key, char *text, struct argp_state *state)
{
	struct inspect *inspect = state->input;
	struct value_limits *limits = &inspect->limits;
	const char *problem;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &inspect->options;
		return 0;
	case KEY_DEPTH:
		limits->depth = (int)option__int(state, "--depth", text, 0, DEPTH_LIMIT);
		return 0;
	case KEY_ELEMENTS:
		limits->elements = option__int(state, "--elements", text, 0, VALUE_LIMIT);
		return 0;
	case KEY_CHARS:
		limits->characters = option__int(state, "--chars", text, 0, VALUE_CHARACTER_LIMIT);
		return 0;
	case KEY_RAW:
		limits->is_raw = true;
		return 0;
	case ARGP_KEY_ARG:
		if (inspect->expression.text)
			argp_error(state, "give one name, in quotes if it has spaces");
		problem = expression__parse(&inspect->expression, text);
		if (problem)
			option__refuse(state, "NAME|ADDRESS", text, problem);
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "give a static, such as OrderService.Audit, or an address");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp inspect_argp = {
	.options = inspect_options,
	.parser = parse_inspect,
	.args_doc = "NAME|ADDRESS",
	.doc = "Show the fields and values of a static or an object, as a debugger would, while "
	       "the process runs. NAME is a static field, or a type for all its statics; fields "
	       "and "
	       "indexes can follow it. It only reads, and shows any secret that it finds."
	       "\vExamples:\n"
	       "  sudo clrbpf inspect --name shop OrderService.Audit\n"
	       "  sudo clrbpf inspect -p 4242 'OrderService.Cache[\"eu\"].Lines[3]' --depth 4\n"
	       "  sudo clrbpf inspect -p 4242 0x7f3c1000a2b8 --json",
	.children = (const struct argp_child[]){ { &json_argp }, { &selector_argp }, { 0 } },
};

static int run_inspect(int argc, char **argv)
{
	struct inspect inspect = { .limits = { .depth = 2, .elements = 10, .characters = 200 } };
	bool has_shown;

	command__parse(&inspect_argp, argc, argv, &inspect);
	has_shown = inspect_all(&inspect);
	vec_for_each(process, &inspect.processes)
		process__unref(*process);
	vec__free(&inspect.processes);
	expression__free(&inspect.expression);
	session_options__free(&inspect.options);
	return has_shown ? STATUS_DONE : STATUS_FAILED;
}

const struct command inspect_command = { "inspect", "The fields of a static or an object",
					 &inspect_argp, run_inspect };
