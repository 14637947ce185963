#include <jansson.h>

#include "base/text.h"
#include "user/cmd/event_choice.h"
#include "user/cmd/event_list.h"
#include "user/cmd/listing.h"

/* Larger numbers are addresses and ids, which are read in hexadecimal. */
#define LARGEST_DECIMAL (1LL << 40)

struct events_options {
	struct listing_options listing;
	bool *chosen;
	bool has_choice;
	VEC(const char *) keyword_lists; /* applied at the end, when the level is known */
	int level;
	bool list;
};

enum {
	KEY_PROVIDERS = 0x100,
	KEY_CLREVENTS,
	KEY_LEVEL,
	KEY_EVENT,
	KEY_LIST
};

static const struct argp_option events_flags[] = {
	{ "providers", KEY_PROVIDERS, "NAME:KEYWORDS:LEVEL", 0, "As in dotnet-trace" },
	{ "clrevents", KEY_CLREVENTS, "KEYWORD[+KEYWORD]", 0, "As in dotnet-trace: gc+loader" },
	{ "clreventlevel", KEY_LEVEL, "LEVEL", 0, "For --clrevents (default informational)" },
	{ "event", KEY_EVENT, "GLOB[,GLOB]", 0, "By name: AssemblyLoad, 'Tiered*'" },
	{ "list", KEY_LIST, NULL, 0, "Show which events can be had, and why the others cannot" },
	{ 0 },
};

static void accept_choice(struct argp_state *state, const char *flag, const char *text,
			  char *problem)
{
	((struct events_options *)state->input)->has_choice = true;
	if (problem)
		option__refuse(state, flag, text, problem);
	free(problem);
}

static void finish_choice(struct argp_state *state, struct events_options *options)
{
	vec_for_each(text, &options->keyword_lists)
		accept_choice(state, "--clrevents", *text,
			      event_choice__keywords(options->chosen, *text, options->level));
	if (options->has_choice || options->list)
		return;
	if (!options->listing.session.replay.path)
		argp_error(state, "choose events with --event, --clrevents or --providers; --list "
				  "shows them");
	memset(options->chosen, true, payload_count);
}

static error_t parse_events(int key, char *text, struct argp_state *state)
{
	struct events_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->listing;
		return 0;
	case KEY_PROVIDERS:
		accept_choice(state, "--providers", text,
			      event_choice__providers(options->chosen, text));
		return 0;
	case KEY_EVENT:
		accept_choice(state, "--event", text, event_choice__names(options->chosen, text));
		return 0;
	case KEY_CLREVENTS:
		vec__push(&options->keyword_lists, text);
		return 0;
	case KEY_LEVEL:
		options->level = event_choice__level(text);
		if (!options->level)
			option__refuse(
				state, "--clreventlevel", text,
				"expected 0 to 5, or a name such as informational or verbose");
		return 0;
	case KEY_LIST:
		options->list = true;
		return 0;
	case ARGP_KEY_END:
		finish_choice(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* payload_count for a name that only a later release knows. */
static size_t index_of(const char *name)
{
	size_t index = 0;

	while (index < payload_count && !text__equal(payloads[index].name, name))
		index++;
	return index;
}

static bool shows_event(const struct listing_options *listing, const struct event *event)
{
	const struct events_options *options =
		container_of(listing, struct events_options, listing);
	size_t index = index_of(event->runtime.name);

	return index < payload_count ? options->chosen[index] : !options->has_choice;
}

static void print_value(json_t *value)
{
	if (json_is_string(value)) {
		putchar('"');
		text__print(stdout, json_string_value(value));
		putchar('"');
	} else if (json_is_integer(value)) {
		json_int_t number = json_integer_value(value);

		printf(number > LARGEST_DECIMAL ? "%#llx" : "%lld", number);
	} else {
		putchar('-');
	}
}

static void print_event(const struct listing_options *listing UNUSED, const struct event *event)
{
	json_t *fields = json_loads(event->runtime.fields ?: "{}", 0, NULL), *value;
	const char *key;

	printf("%7s ", listing__number(event->tid).text);
	text__print(stdout, event->runtime.name);
	json_object_foreach(fields, key, value) {
		if (text__equal(key, "ClrInstanceID")) /* one value for a whole process */
			continue;
		putchar(' ');
		text__print(stdout, key);
		putchar('=');
		print_value(value);
	}
	if (!fields) { /* a number past Jansson's 63 bits */
		putchar(' ');
		text__print(stdout, event->runtime.fields);
	}
	putchar('\n');
	json_decref(fields);
}

static void tally_event(struct listed_process *listed, const struct event *event)
{
	if (event->kind == EVENT_RUNTIME)
		((int64_t *)listed->tally)[index_of(event->runtime.name)]++;
}

static int64_t count_all(const int64_t *counts)
{
	int64_t total = 0;

	for (size_t i = 0; i <= payload_count; i++)
		total += counts[i];
	return total;
}

static void summarize_events(const struct listing_options *listing UNUSED,
			     const struct listed_process *listed)
{
	const int64_t *counts = listed->tally;

	printf("%s events received in %s\n", units__count(count_all(counts)).text,
	       units__duration(listed->totals.counters.interval_ns).text);
	for (size_t i = 0; i < payload_count; i++)
		if (counts[i])
			printf("  %10s %s\n", units__count(counts[i]).text, payloads[i].name);
}

static void summarize_events_json(const struct listed_process *listed, struct json *json)
{
	const int64_t *counts = listed->tally;

	json__int(json, "events_received", count_all(counts));
	json__begin_object(json, "events_by_name");
	for (size_t i = 0; i < payload_count; i++)
		if (counts[i])
			json__int(json, payloads[i].name, counts[i]);
	json__end_object(json);
}

static const struct argp events_argp = {
	events_flags,
	parse_events,
	"[-- COMMAND...]",
	"Print the runtime's own events with their fields. A keyword whose side effects on the "
	"process have not been checked is refused."
	"\vExamples:\n"
	"  sudo clrbpf events --list -p 1234\n"
	"  sudo clrbpf events -p 1234 --clrevents gc+loader\n"
	"  sudo clrbpf events --providers Microsoft-Windows-DotNETRuntime:0x8:4\n"
	"  sudo clrbpf events --event AssemblyLoad --stacks -- dotnet Shop.dll",
	listing_children,
};

static int run_events(int argc, char **argv)
{
	const struct listing listing = {
		.kind = EVENT_RUNTIME,
		.subject = SUBJECT_RUNTIME,
		.heading = "    TID EVENT",
		.shows = shows_event,
		.print = print_event,
		.tally_size = (payload_count + 1) * sizeof(int64_t),
		.tally = tally_event,
		.summarize = summarize_events,
		.summarize_json = summarize_events_json,
	};
	struct events_options options = {
		.chosen = xcalloc(payload_count, sizeof(bool)),
		.level = LEVEL_INFORMATION,
	};
	int status;

	command__parse(&events_argp, argc, argv, &options);
	options.listing.session.capture.runtime_events = options.chosen;
	if (options.list) {
		status = event_list__print(&options.listing.session);
		session_options__free(&options.listing.session);
	} else {
		status = listing__run(&listing, &options.listing);
	}
	vec__free(&options.keyword_lists);
	free(options.chosen);
	return status;
}

const struct command events_command = { "events", "Any event of the runtime, with its fields",
					&events_argp, run_events };
