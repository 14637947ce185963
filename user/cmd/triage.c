#include "user/analyze/triage.h"

#include <unistd.h>

#include "base/log.h"
#include "base/output.h"
#include "user/analyze/trigger_wait.h"
#include "user/cmd/session.h"
#include "user/store/recorder.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SEC)

enum {
	OPTION_UNTIL = 0x600,
	OPTION_BEFORE,
	OPTION_AFTER,
	OPTION_THRESHOLD,
	OPTION_THRESHOLDS,
	OPTION_IGNORE,
	OPTION_FORCE,
};

struct triage_run {
	struct session_options session;
	struct thresholds thresholds;
	bool list_thresholds;
	struct trigger_wait_options until;
	struct recorder_options output;

	struct trigger_wait *waiting; /* with --until */
	struct recorder *recorder;    /* with -o */
	struct triage *triage;
	int64_t deadline;
};

static error_t parse(int key, char *text, struct argp_state *state)
{
	struct triage_run *run = state->input;
	const char *problem;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &run->session;
		return 0;
	case OPTION_UNTIL:
		problem = trigger__add(&run->until.trigger, text);
		if (problem)
			option__refuse(state, "--until", text, problem);
		return 0;
	case OPTION_BEFORE:
		run->until.before_ns = option__duration(state, "--before", text, NS_PER_SEC);
		return 0;
	case OPTION_AFTER:
		run->until.after_ns = option__duration(state, "--after", text, NS_PER_SEC);
		return 0;
	case OPTION_THRESHOLD:
		problem = thresholds__set(&run->thresholds, text);
		if (problem)
			option__refuse(state, "--threshold", text, problem);
		return 0;
	case OPTION_THRESHOLDS:
		run->list_thresholds = true;
		return 0;
	case OPTION_IGNORE:
		if (!finding_kinds__parse(text, &run->thresholds.ignored))
			option__refuse(
				state, "--ignore", text,
				"no such kind of finding; 'clrbpf triage --help' lists them");
		return 0;
	case 'o':
		if (output__is_stream(text) && strcmp(text, "/dev/null") != 0)
			option__refuse(state, "-o", text,
				       "the findings go to stdout, so name a file");
		run->output.path = text;
		return 0;
	case OPTION_FORCE:
		run->output.force = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void add_to_triage(void *context, const struct event *event)
{
	struct triage_run *run = context;

	triage__add(run->triage, event);
	/* Not sooner, so that a run that cannot start leaves no empty file. */
	if (event->kind == EVENT_HOST && run->output.path && !run->recorder)
		run->recorder = recorder__create(&run->output);
	if (run->recorder) {
		struct event_sink sink = recorder__sink(run->recorder);

		event_sink__send(&sink, event);
	}
}

static void handle(void *context, const struct event *event)
{
	struct triage_run *run = context;

	if (!run->waiting) {
		add_to_triage(run, event);
		return;
	}
	trigger_wait__add(run->waiting, event);
	/* Only for its follow-ups: the verdict is on the moments around the trigger. */
	triage__add(run->triage, event);
}

static bool tick(void *context, struct source *source)
{
	struct triage_run *run = context;
	int64_t now = source->ops->now(source);

	if (source->ops->focus)
		triage__follow_up(run->triage, source);
	if (run->recorder)
		recorder__tick(run->recorder, now);
	if (run->waiting)
		return trigger_wait__tick(run->waiting, now);
	/* A recording and a command are followed to their end. */
	if (run->session.duration_ns || run->session.capture.command || source->fd < 0)
		return true;
	run->deadline = run->deadline ?: now + DEFAULT_DURATION_NS;
	return now < run->deadline;
}

/* False if there was to be a recording, and there is none. */
static bool close_recording(struct triage_run *run, int64_t end)
{
	if (!run->output.path)
		return true;
	if (!run->recorder || recorder__close(run->recorder, end, NULL) == RECORDER_FAILED)
		return false;
	log__info("wrote %s; 'clrbpf report %s -o report.html' shows it", run->output.path,
		  run->output.path);
	return true;
}

static int conclude(struct triage_run *run, int status)
{
	struct verdict verdict;
	bool recorded;

	if (run->waiting) {
		triage__free(run->triage);
		run->triage = triage__new(&run->thresholds);
		trigger_wait__replay(run->waiting, &(struct event_sink){ add_to_triage, run });
	}
	triage__conclude(run->triage, &verdict);
	if (!verdict.start) {
		verdict__free(&verdict);
		return status ?: STATUS_FAILED;
	}
	if (run->waiting)
		trigger_wait__annotate(run->waiting, &verdict);
	if (run->session.json)
		verdict__print_json(&verdict, stdout);
	else
		verdict__print(&verdict, stdout, isatty(STDOUT_FILENO) && !getenv("NO_COLOR"));
	fflush(stdout);
	recorded = close_recording(run, verdict.end);

	if (!verdict.processes && !verdict.findings.count) {
		log__error("no .NET process was observed; 'clrbpf ps' lists those that can be");
		status = status ?: STATUS_FAILED;
	} else if (!recorded || session__replay_failed(&run->session, status)) {
		status = STATUS_FAILED;
	} else if (verdict.findings.count || verdict.trigger) {
		status = STATUS_FOUND;
	}
	verdict__free(&verdict);
	return status;
}

static int watch(struct triage_run *run)
{
	struct session_options *session = &run->session;
	int status;

	if (run->output.path && !output__check(run->output.path, run->output.force))
		return STATUS_FAILED;
	session->capture.interest = triage__interest();
	session->capture.later_subjects = TRIAGE_FOLLOW_UPS;
	session->capture.heap = (struct heap_options){ .burst_ns = 3 * NS_PER_SEC,
						       .timeout_ns = 20 * NS_PER_SEC,
						       .grace_ns = NS_PER_SEC,
						       .row_limit = 2000 };
	session->capture.samples_throw_storms = !trigger__wants_every_throw(&run->until.trigger);
	session->capture.sample_hz = TRIAGE_SAMPLE_HZ;
	if (run->until.trigger.conditions.count)
		run->waiting = trigger_wait__new(&run->until, &run->thresholds);
	run->triage = triage__new(&run->thresholds);

	status = conclude(run, session__run(session, &(struct view){ handle, tick, run }));
	triage__free(run->triage);
	trigger_wait__free(run->waiting);
	return status;
}

static const struct argp_option options[] = {
	{ "until", OPTION_UNTIL, "CONDITIONS", 0,
	  "Wait for any of these, joined by '|', and report on the moments around "
	  "it: " TRIGGER_SYNTAX },
	{ "before", OPTION_BEFORE, "DURATION", 0,
	  "With --until: how much to keep from before it (10s)" },
	{ "after", OPTION_AFTER, "DURATION", 0, "With --until: how long to go on after it (2s)" },
	{ "threshold", OPTION_THRESHOLD, "NAME=VALUE", 0, "Change a threshold, as in pause=50ms" },
	{ "thresholds", OPTION_THRESHOLDS, NULL, 0,
	  "List the thresholds and their sources, and exit" },
	{ "ignore", OPTION_IGNORE, "KIND", 0,
	  "Do not look for this kind of finding. Repeat it, or join kinds with commas" },
	{ "output", 'o', "FILE", 0, "Keep the recording behind the findings" },
	{ "force", OPTION_FORCE, NULL, 0, "Replace FILE if it exists" },
	{ 0 },
};

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = "[-- COMMAND...]",
	.children = (const struct argp_child[]){ { &session_argp }, { &json_argp }, { 0 } },
	.doc = "Watches for 10 seconds and says what is wrong, worst first: the process, the "
	       "evidence, "
	       "the stack to blame and what to do. The exit status is 3 if it found something.\n\n"
	       "It looks for:"
#define FINDING(kind, name, word, meaning) "\n  " #name ": " meaning
#include "user/analyze/findings.def"
#undef FINDING
	       "\vExamples:\n"
	       "  sudo clrbpf triage\n"
	       "  sudo clrbpf triage --name Shop.Api -d 30s -o incident.clrbpf\n"
	       "  sudo clrbpf triage --until 'pause>200ms|crash|oom'\n"
	       "  clrbpf triage -i incident.clrbpf --threshold pause=50ms",
};

static int run_triage(int argc, char **argv)
{
	struct triage_run run = {
		.thresholds = thresholds_default,
		.until = { .before_ns = TRIAGE_STRETCH_NS, .after_ns = 2 * NS_PER_SEC },
	};
	int status = STATUS_DONE;

	run.session.capture.lines.scope = LINES_IN_APP;
	command__parse(&argp, argc, argv, &run);
	if (run.list_thresholds)
		thresholds__print(&run.thresholds, stdout);
	else
		status = watch(&run);
	trigger__free(&run.until.trigger);
	session_options__free(&run.session);
	return status;
}

const struct command triage_command = {
	.name = "triage",
	.summary = "Say what is wrong, with the evidence and what to do",
	.argp = &argp,
	.run = run_triage,
};
