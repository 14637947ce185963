#include "user/export/report.h"

#include <string.h>

#include "base/heap.h"
#include "base/log.h"
#include "base/text.h"
#include "user/cmd/destination.h"
#include "user/cmd/frame_options.h"
#include "user/cmd/recording_input.h"
#include "user/export/comparison.h"

enum {
	OPTION_BASELINE = 0x100
};

struct report_options {
	struct session_options input;
	struct destination destination;
	const char *baseline;
	bool plumbing;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct report_options *options = state->input;

	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->destination;
		state->child_inputs[2] = &options->plumbing;
	} else if (key == OPTION_BASELINE) {
		options->baseline = arg;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp report_argp = {
	.options =
		(const struct argp_option[]){
			{ "baseline", OPTION_BASELINE, "OLD", 0,
			  "Show what changed since the recording OLD" },
			{},
		},
	.parser = parse_option,
	.args_doc = "FILE",
	.doc = "Turns a recording into one HTML page that works offline: findings, a timeline, "
	       "heaps, "
	       "flame graphs and tables. Without -o, the page is named after the recording and "
	       "goes "
	       "in the current folder. With --baseline, a table of the changes is also printed."
	       "\vExamples:\n"
	       "  clrbpf report incident.clrbpf -o incident.html\n"
	       "  clrbpf report incident.clrbpf --name checkout --from 30s --to 45s\n"
	       "  clrbpf report --baseline monday.clrbpf today.clrbpf -o changes.html",
	.children =
		(const struct argp_child[]){
			{ &recording_input_argp }, { &destination_argp }, { &plumbing_argp }, {} },
};

/* The file's name without its folder, which a shared page should not reveal. */
static const char *title_of(const char *path)
{
	return text__equal(path, "-") ? "recording" : basename(path);
}

static char *default_path(const struct report_options *options)
{
	const char *name = title_of(options->input.replay.path);
	size_t length = strlen(name) - (text__ends_with(name, ".clrbpf") ? strlen(".clrbpf") : 0);

	return xasprintf("%.*s%s.html", (int)length, name, options->baseline ? "-changes" : "");
}

static bool is_named_as_another_format(const char *path)
{
	static const char *const extensions[] = { ".pdf", ".json", ".csv", ".txt", ".md", ".svg" };

	for (size_t i = 0; i < ARRAY_SIZE(extensions); i++)
		if (text__ends_with(path, extensions[i]))
			return true;
	return false;
}

/* False if nothing of it can be shown. */
static bool read_input(const struct replay_options *input, struct event_sink sink,
		       struct destination *destination)
{
	enum replay_result result = replay__salvage(input, sink);

	destination->is_partial |= result == REPLAY_DAMAGED;
	return result != REPLAY_FAILED;
}

static void feed_report(void *report, const struct event *event)
{
	report__handle(report, event);
}

static bool write_report(struct report_options *options)
{
	struct report *report = report__new(title_of(options->input.replay.path), options->plumbing,
					    options->input.replay.lines.scope == LINES_EVERYWHERE);
	FILE *out = NULL;

	if (read_input(&options->input.replay, (struct event_sink){ feed_report, report },
		       &options->destination))
		out = destination__open(&options->destination);
	if (out)
		report__write(report, out);
	report__free(report);
	return out && destination__close(&options->destination);
}

static void feed_before(void *comparison, const struct event *event)
{
	comparison__handle(comparison, SIDE_BEFORE, event);
}

static void feed_after(void *comparison, const struct event *event)
{
	comparison__handle(comparison, SIDE_AFTER, event);
}

static bool write_comparison(struct report_options *options)
{
	const struct replay_options *after = &options->input.replay;
	struct comparison *comparison = comparison__new(title_of(options->baseline),
							title_of(after->path), options->plumbing);
	struct replay_options before = *after;
	FILE *out = NULL;

	before.path = options->baseline;
	if (read_input(&before, (struct event_sink){ feed_before, comparison },
		       &options->destination) &&
	    read_input(after, (struct event_sink){ feed_after, comparison },
		       &options->destination)) {
		if (!destination__is_stdout(&options->destination))
			comparison__print(comparison, stdout);
		out = destination__open(&options->destination);
	}
	if (out)
		comparison__write(comparison, out);
	comparison__free(comparison);
	return out && destination__close(&options->destination);
}

static int run(int argc, char **argv)
{
	struct report_options options = {};
	struct destination *destination = &options.destination;
	char *fallback;
	bool done;

	command__parse(&report_argp, argc, argv, &options);
	heap__expect_churn();
	fallback = default_path(&options);
	destination->path = destination->path ?: fallback;
	if (is_named_as_another_format(destination->path))
		log__warn("a report is HTML, whatever its name. 'clrbpf export' writes other "
			  "formats.");
	done = destination__check(destination, options.input.replay.path) &&
	       destination__check(destination, options.baseline) &&
	       (options.baseline ? write_comparison(&options) : write_report(&options));
	session_options__free(&options.input);
	free(fallback);
	return done && !destination->is_partial ? STATUS_DONE : STATUS_FAILED;
}

const struct command report_command = {
	"report",
	"Turn a recording into an HTML page, or compare two",
	&report_argp,
	run,
};
