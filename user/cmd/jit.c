#include "base/text.h"
#include "user/cmd/listing.h"
#include "user/model/event_json.h"

#define SLOWEST_COUNT 10
#define TIER_UNKNOWN (JIT_TIER_1_INSTRUMENTED + 1)

struct jit_options {
	struct listing_options listing;
	int64_t min_time_ns;
};

struct tier_tally {
	int64_t count, ns, il_bytes, native_bytes;
};

struct jit_tally {
	struct tier_tally tiers[TIER_UNKNOWN + 1];
	int64_t background, dynamic;
	struct event *slowest[SLOWEST_COUNT]; /* the slowest first */
};

enum {
	KEY_MIN_TIME = 0x100
};

static const struct argp_option jit_flags[] = {
	{ "min-time", KEY_MIN_TIME, "DURATION", 0,
	  "Show only methods that took this long, as in 5ms" },
	{ 0 },
};

static error_t parse_jit(int key, char *text, struct argp_state *state)
{
	struct jit_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->listing;
	else if (key == KEY_MIN_TIME)
		options->min_time_ns = option__threshold(state, "--min-time", text);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool shows_jit(const struct listing_options *listing, const struct event *event)
{
	return event->jit.duration_ns == UNKNOWN ||
	       event->jit.duration_ns >=
		       container_of(listing, struct jit_options, listing)->min_time_ns;
}

static const char *tier_name(int64_t tier)
{
	return enum__name(jit_tier_names, tier) ?: "unknown";
}

static void print_jit(const struct listing_options *listing UNUSED, const struct event *event)
{
	const struct jit_event *jit = &event->jit;

	printf("%8s %-18s %8s %8s %-10s ", units__duration(jit->duration_ns).text,
	       tier_name(jit->tier), units__bytes(jit->il_bytes).text,
	       units__bytes(jit->native_bytes).text,
	       jit->background == true ? "background" : "foreground");
	text__print(stdout, jit->method);
	puts(jit->dynamic == true ? " [dynamic]" : "");
}

static void rank_by_time(struct jit_tally *tally, const struct event *event)
{
	size_t at = SLOWEST_COUNT;

	while (at && (!tally->slowest[at - 1] ||
		      tally->slowest[at - 1]->jit.duration_ns < event->jit.duration_ns))
		at--;
	if (at == SLOWEST_COUNT)
		return;
	event__free(tally->slowest[SLOWEST_COUNT - 1]);
	memmove(&tally->slowest[at + 1], &tally->slowest[at],
		(SLOWEST_COUNT - 1 - at) * sizeof(tally->slowest[0]));
	tally->slowest[at] = event__clone(event);
}

static void tally_jit(struct listed_process *listed, const struct event *event)
{
	const struct jit_event *jit = &event->jit;
	struct jit_tally *tally = listed->tally;
	struct tier_tally *tier;

	if (event->kind != EVENT_JIT)
		return;
	tier = &tally->tiers[enum__name(jit_tier_names, jit->tier) ? jit->tier : TIER_UNKNOWN];
	tier->count++;
	total__add(&tier->ns, jit->duration_ns);
	total__add(&tier->il_bytes, jit->il_bytes);
	total__add(&tier->native_bytes, jit->native_bytes);
	tally->background += jit->background == true;
	tally->dynamic += jit->dynamic == true;
	rank_by_time(tally, event);
}

static void summarize_jit(const struct listing_options *listing UNUSED,
			  const struct listed_process *listed)
{
	const struct totals *totals = &listed->totals;
	const struct jit_tally *tally = listed->tally;

	printf("%s method%s compiled in %s", units__count(totals->counters.jit_count).text,
	       totals->counters.jit_count == 1 ? "" : "s",
	       units__duration(totals->counters.interval_ns).text);
	if (!tally->slowest[0]) {
		putchar('\n');
		return;
	}
	printf(", taking %s (%s in the background, %s dynamic)\n",
	       units__duration(totals->counters.jit_ns).text, units__count(tally->background).text,
	       units__count(tally->dynamic).text);

	printf("  %-18s %8s %8s %8s %8s\n", "TIER", "METHODS", "TIME", "IL", "NATIVE");
	for (int i = 0; i <= TIER_UNKNOWN; i++) {
		const struct tier_tally *tier = &tally->tiers[i];

		if (tier->count)
			printf("  %-18s %8s %8s %8s %8s\n", tier_name(i),
			       units__count(tier->count).text, units__duration(tier->ns).text,
			       units__bytes(tier->il_bytes).text,
			       units__bytes(tier->native_bytes).text);
	}
	puts("  Slowest:");
	for (size_t i = 0; i < SLOWEST_COUNT && tally->slowest[i]; i++) {
		const struct jit_event *jit = &tally->slowest[i]->jit;

		printf("  %8s %-18s ", units__duration(jit->duration_ns).text,
		       tier_name(jit->tier));
		text__print(stdout, jit->method);
		putchar('\n');
	}
}

static void summarize_jit_json(const struct listed_process *listed, struct json *json)
{
	const struct jit_tally *tally = listed->tally;

	json__begin_object(json, "jit_by_tier");
	for (int i = 0; i <= TIER_UNKNOWN; i++)
		if (tally->tiers[i].count)
			json__int(json, tier_name(i), tally->tiers[i].count);
	json__end_object(json);

	json__begin_array(json, "slowest_methods");
	for (size_t i = 0; i < SLOWEST_COUNT && tally->slowest[i]; i++) {
		json__begin_object(json, NULL);
		json__string(json, "method", tally->slowest[i]->jit.method);
		event_json__ms(json, "duration_ms", tally->slowest[i]->jit.duration_ns);
		json__end_object(json);
	}
	json__end_array(json);
}

static void release_jit(void *state)
{
	struct jit_tally *tally = state;

	for (size_t i = 0; i < SLOWEST_COUNT; i++)
		event__free(tally->slowest[i]);
}

static const struct listing jit_listing = {
	.kind = EVENT_JIT,
	.subject = SUBJECT_JIT,
	.heading = "DURATION TIER                     IL   NATIVE THREAD     METHOD",
	.shows = shows_jit,
	.print = print_jit,
	.tally_size = sizeof(struct jit_tally),
	.tally = tally_jit,
	.summarize = summarize_jit,
	.summarize_json = summarize_jit_json,
	.release = release_jit,
};

static const struct argp jit_argp = {
	jit_flags,
	parse_jit,
	"[-- COMMAND...]",
	"Print a line for each method that is compiled, then totals by tier and the slowest "
	"methods."
	"\vExamples:\n"
	"  sudo clrbpf jit --name Shop\n"
	"  sudo clrbpf jit -p 1234 --min-time 5ms --stacks\n"
	"  sudo clrbpf jit --summary -- dotnet Shop.dll",
	listing_children,
};

static int run_jit(int argc, char **argv)
{
	struct jit_options options = { 0 };

	command__parse(&jit_argp, argc, argv, &options);
	return listing__run(&jit_listing, &options.listing);
}

const struct command jit_command = { "jit", "Each method that is compiled", &jit_argp, run_jit };
