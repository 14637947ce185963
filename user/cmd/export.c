#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/log.h"
#include "user/analyze/losses.h"
#include "user/cmd/advice.h"
#include "user/cmd/destination.h"
#include "user/cmd/frame_options.h"
#include "user/cmd/recording_input.h"

#define FORMATS "perfetto, csv, nettrace, pprof, speedscope, folded, html or text"
#define PROFILES "cpu, off-cpu, wall, alloc, unmanaged, requests, locks or exceptions"

enum {
	OPTION_FORMAT = 0x100,
	OPTION_PROFILE,
	OPTION_IDLE,
	OPTION_EVENT,
};

struct export_options {
	struct session_options input;
	struct destination destination;
	const struct event_format *event_format; /* NULL for a profile */
	struct profile_options profile;
	bool chose_profile;
	uint64_t kinds; /* 0 for all */
};

static enum profile_kind parse_profile(struct argp_state *state, const char *text)
{
	for (int kind = 0; kind < PROFILE_HEAP; kind++)
		if (!strcasecmp(text, profile_measures[kind].name))
			return kind;
	option__refuse(state, "--profile", text, "expected " PROFILES);
	return PROFILE_CPU;
}

static uint64_t parse_kind(struct argp_state *state, const char *name)
{
	char problem[1024] = "expected any of";

	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		const char *known = event__schema(kind)->name;
		size_t length = strlen(known);

		/* The commands have plural names, so "locks" is an easy thing to type. */
		if (!strncasecmp(name, known, length) &&
		    (!name[length] || !strcasecmp(name + length, "s")))
			return 1ULL << kind;
		length = strlen(problem);
		snprintf(problem + length, sizeof(problem) - length, "%s %s", kind ? "," : "",
			 known);
	}
	option__refuse(state, "--event", name, problem);
	return 0;
}

static uint64_t parse_kinds(struct argp_state *state, char *list)
{
	uint64_t kinds = 0;

	for (char *name; (name = strtok_r(list, ", ", &list));)
		kinds |= parse_kind(state, name);
	return kinds ?: parse_kind(state, "");
}

static void choose_format(struct argp_state *state, struct export_options *options)
{
	const char *name = options->destination.format_name,
		   *path = options->destination.path ?: "";
	const char *advice = advice__for_format(name, path);

	options->event_format = event_format__find(name, path);
	if (name && !options->event_format && !profile_format__named(name))
		argp_error(state, "--format '%s': expected " FORMATS "%s%s", name,
			   advice ? "; " : "", advice ?: "");
	if (!name && !options->event_format && !profile_format__for_path(path))
		argp_error(state,
			   "add --format " FORMATS ", or -o with an extension that names one%s%s",
			   advice ? "; " : "", advice ?: "");
	if (options->event_format && options->event_format->binary &&
	    destination__is_stdout(&options->destination) && isatty(STDOUT_FILENO))
		argp_error(state, "%s is not for a terminal: add -o FILE",
			   options->event_format->name);
	if (options->event_format && options->chose_profile)
		argp_error(state, "%s holds events, not a profile: choose them with --event",
			   options->event_format->name);
	if (!options->event_format && options->kinds)
		argp_error(
			state,
			"--event is for formats that hold events: choose a profile with --profile");
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct export_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->destination;
		state->child_inputs[2] = &options->profile.plumbing;
		return 0;
	case OPTION_FORMAT:
		/* dotnet-trace's name for the format that Perfetto reads. */
		options->destination.format_name = strcasecmp(arg, "chromium") ? arg : "perfetto";
		return 0;
	case OPTION_PROFILE:
		options->profile.kind = parse_profile(state, arg);
		options->chose_profile = true;
		return 0;
	case OPTION_IDLE:
		options->profile.idle = options->chose_profile = true;
		return 0;
	case OPTION_EVENT:
		options->kinds |= parse_kinds(state, arg);
		return 0;
	case ARGP_KEY_END:
		choose_format(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "format", OPTION_FORMAT, "FORMAT", 0, FORMATS " (default: by the extension after -o)" },
	{ "profile", OPTION_PROFILE, "KIND", 0,
	  "What a profile weighs: " PROFILES " (default: cpu)" },
	{ "idle", OPTION_IDLE, NULL, 0, "Keep the threads that wait for work in a profile" },
	{ "event", OPTION_EVENT, "NAME[,NAME]", 0,
	  "Only these events, for a format that holds events" },
	{},
};

static const struct argp export_argp = {
	.options = option_table,
	.parser = parse_option,
	.args_doc = "FILE",
	.doc = "Hands a recording to another tool. perfetto, csv and nettrace hold its events; the "
	       "other formats hold one profile."
	       "\vExamples:\n"
	       "  clrbpf export incident.clrbpf --format perfetto -o trace.json\n"
	       "  clrbpf export incident.clrbpf -o cpu.pprof --name checkout\n"
	       "  clrbpf export incident.clrbpf --profile alloc -o alloc.html\n"
	       "  clrbpf export incident.clrbpf --event gc -o gc.csv",
	.children =
		(const struct argp_child[]){
			{ &recording_input_argp }, { &destination_argp }, { &plumbing_argp }, {} },
};

struct event_export {
	const struct event_format *format;
	void *writer;
	struct losses losses;
};

static void feed_writer(void *context, const struct event *event)
{
	struct event_export *export = context;

	if (event->kind == EVENT_LOST)
		losses__add(&export->losses, event->process, &event->lost);
	export->format->handle(export->writer, event);
}

static int export_events(struct export_options *options)
{
	struct event_export export = { options->event_format };
	struct source *source =
		replay__open(&options->input.replay, (struct event_sink){ feed_writer, &export });
	FILE *out = source ? destination__open(&options->destination) : NULL;
	const char *problem = NULL;
	int state = SOURCE_MORE;

	if (out) {
		export.writer = export.format->begin(out, options->kinds ?: UINT64_MAX);
		while (state == SOURCE_MORE && !ferror(out))
			state = source->ops->poll(source, 0);
		source->ops->finish(source);
		problem = export.format->end(export.writer);
		options->destination.is_partial = source->exit_status;
	}
	if (source)
		source->ops->free(source);
	vec_for_each(loss, &export.losses.all) {
		char *text = loss__describe(loss);

		log__warn("%s", text);
		free(text);
	}
	losses__free(&export.losses);
	if (problem) {
		log__error("Cannot export %s: %s.", options->input.replay.path, problem);
		output__discard(&options->destination.output);
		return STATUS_FAILED;
	}
	return out && destination__close(&options->destination) && !options->destination.is_partial
		       ? STATUS_DONE
		       : STATUS_FAILED;
}

static void feed_profile(void *profile, const struct event *event)
{
	profile__handle(profile, event);
}

static int export_profile(struct export_options *options)
{
	const struct profile_format *format = destination__profile_format(&options->destination);
	uint32_t subjects = profile_measures[options->profile.kind].subjects;
	enum replay_result result;
	struct profile *profile;
	bool done;

	if (!format)
		return STATUS_BAD_USAGE;
	options->profile.lines = options->input.replay.lines.scope == LINES_EVERYWHERE;
	profile = profile__new(options->profile);
	options->input.replay.interest =
		(struct interest){ subjects, subjects & ~(SUBJECT_CPU | SUBJECT_OFF_CPU) };
	result = replay__salvage(&options->input.replay,
				 (struct event_sink){ feed_profile, profile });
	options->destination.is_partial = result == REPLAY_DAMAGED;
	done = result != REPLAY_FAILED &&
	       destination__write_profile(&options->destination, format, profile) &&
	       result == REPLAY_SOUND;
	profile__free(profile);
	return done ? STATUS_DONE : STATUS_FAILED;
}

static int run(int argc, char **argv)
{
	struct export_options options = {};
	int status = STATUS_FAILED;

	command__parse(&export_argp, argc, argv, &options);
	if (destination__check(&options.destination, options.input.replay.path))
		status = options.event_format ? export_events(&options) : export_profile(&options);
	session_options__free(&options.input);
	return status;
}

const struct command export_command = {
	"export",
	"Convert a recording for Perfetto, PerfView, pprof, speedscope or a spreadsheet",
	&export_argp,
	run,
};
