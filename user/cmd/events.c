#include <jansson.h>

#include "base/text.h"
#include "user/cmd/event_choice.h"
#include "user/cmd/event_list.h"
#include "user/cmd/listing.h"
#include "user/cmd/provider_choice.h"

/* Larger numbers are addresses and ids, which are read in hexadecimal. */
#define LARGEST_DECIMAL (1LL << 40)

struct events_options {
	struct listing_options listing;
	bool *chosen;
	bool has_choice;
	VEC(const char *) keyword_lists; /* applied at the end, when the level is known */
	int level;
	bool list;
	bool eventpipe;
	provider_list providers; /* the managed ones */
};

/* How many came of each name. Names past the last place count only in the total. */
struct event_counts {
	int64_t total;
	struct named_count {
		char name[96];
		int64_t count;
	} named[256];
};

enum {
	KEY_PROVIDERS = 0x100,
	KEY_CLREVENTS,
	KEY_LEVEL,
	KEY_EVENT,
	KEY_LIST,
	KEY_EVENTPIPE,
};

static const struct argp_option events_flags[] = {
	{ "providers", KEY_PROVIDERS, "NAME:KEYWORDS:LEVEL", 0, "As in dotnet-trace" },
	{ "clrevents", KEY_CLREVENTS, "KEYWORD[+KEYWORD]", 0, "As in dotnet-trace: gc+loader" },
	{ "clreventlevel", KEY_LEVEL, "LEVEL", 0, "For --clrevents (default informational)" },
	{ "event", KEY_EVENT, "GLOB[,GLOB]", 0, "By name: AssemblyLoad, 'Tiered*'" },
	{ "eventpipe", KEY_EVENTPIPE, NULL, 0,
	  "Open a session on the diagnostics socket, for EventSources and the thread pool" },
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

static void finish_providers(struct argp_state *state, struct events_options *options)
{
	const struct session_options *session = &options->listing.session;

	if (options->eventpipe || session->replay.path)
		provider_choice__add_thread_pool(&options->providers, options->chosen);
	if (session->replay.path)
		return;
	if (options->providers.count && !options->eventpipe)
		argp_error(state,
			   "%s lives in managed code, and raises events only for a session on the "
			   "diagnostics socket: add --eventpipe to open one",
			   options->providers.items[0].name);
	if (options->eventpipe && !options->providers.count)
		argp_error(state, "--eventpipe is for an EventSource in --providers, or for "
				  "--clrevents threading");
	if (options->eventpipe && session->capture.no_write)
		argp_error(state, "--eventpipe changes the process, which --no-write forbids");
}

static void finish_choice(struct argp_state *state, struct events_options *options)
{
	vec_for_each(text, &options->keyword_lists)
		accept_choice(state, "--clrevents", *text,
			      event_choice__keywords(options->chosen, *text, options->level));
	finish_providers(state, options);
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
			      provider_choice__parse(options->chosen, &options->providers, text));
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
	case KEY_EVENTPIPE:
		options->eventpipe = true;
		return 0;
	case ARGP_KEY_END:
		finish_choice(state, options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* payload_count for an event that comes from a session, or that only a later release knows. */
static size_t index_of(const struct runtime_event *event)
{
	size_t index = runtime_event__is_native(event) ? 0 : payload_count;

	while (index < payload_count && !text__equal(payloads[index].name, event->name))
		index++;
	return index;
}

static bool shows_event(const struct listing_options *listing, const struct event *event)
{
	const struct events_options *options =
		container_of(listing, struct events_options, listing);
	size_t index = index_of(&event->runtime);

	return index < payload_count
		       ? options->chosen[index]
		       : !options->has_choice ||
				 provider_list__has(&options->providers, event->runtime.provider);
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
	} else if (json_is_null(value)) {
		putchar('-');
	} else {
		char *encoded =
			json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(9));

		text__print(stdout, encoded);
		free(encoded);
	}
}

/* An EventSource's is PROVIDER/NAME. Returns @out. */
static char *full_name(char *out, size_t size, const struct runtime_event *event)
{
	bool is_plain = runtime_event__is_native(event);

	snprintf(out, size, "%s%s%s", is_plain ? "" : event->provider, is_plain ? "" : "/",
		 event->name ?: "");
	return out;
}

static void print_event(const struct listing_options *listing UNUSED, const struct event *event)
{
	json_t *fields = json_loads(event->runtime.fields ?: "{}", 0, NULL), *value;
	const char *key;
	char name[512];

	printf("%7s ", listing__number(event->tid).text);
	text__print(stdout, full_name(name, sizeof(name), &event->runtime));
	if (!event->runtime.fields)
		printf(" (its fields do not fit their description)");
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

#define counts_for_each(entry, counts)                                                             \
	for (typeof(*(counts)->named) *entry = (counts)->named;                                    \
	     entry < (counts)->named + ARRAY_SIZE((counts)->named); entry++)

static void tally_event(struct listed_process *listed, const struct event *event)
{
	struct event_counts *counts = listed->tally;
	char name[sizeof(counts->named->name)];

	if (event->kind != EVENT_RUNTIME)
		return;
	counts->total++;
	full_name(name, sizeof(name), &event->runtime);
	counts_for_each(entry, counts) {
		if (entry->count && !text__equal(entry->name, name))
			continue;
		memcpy(entry->name, name, strlen(name) + 1);
		entry->count++;
		return;
	}
}

static void summarize_events(const struct listing_options *listing UNUSED,
			     const struct listed_process *listed)
{
	const struct event_counts *counts = listed->tally;

	printf("%s events received in %s\n", units__count(counts->total).text,
	       units__duration(listed->totals.counters.interval_ns).text);
	counts_for_each(entry, counts) {
		if (!entry->count)
			break;
		printf("  %10s ", units__count(entry->count).text);
		text__print(stdout, entry->name);
		putchar('\n');
	}
}

static void summarize_events_json(const struct listed_process *listed, struct json *json)
{
	const struct event_counts *counts = listed->tally;

	json__int(json, "events_received", counts->total);
	json__begin_object(json, "events_by_name");
	counts_for_each(entry, counts)
		if (entry->count)
			json__int(json, entry->name, entry->count);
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
	"  sudo clrbpf events -p 1234 --eventpipe --providers System.Net.Http\n"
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
		.tally_size = sizeof(struct event_counts),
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
	options.listing.session.capture.providers = options.providers.items;
	options.listing.session.capture.provider_count = options.providers.count;
	if (options.list) {
		status = event_list__print(&options.listing.session);
		session_options__free(&options.listing.session);
	} else {
		status = listing__run(&listing, &options.listing);
	}
	vec__free(&options.keyword_lists);
	provider_list__free(&options.providers);
	free(options.chosen);
	return status;
}

const struct command events_command = { "events", "Any event of the runtime, with its fields",
					&events_argp, run_events };
