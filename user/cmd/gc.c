#include <ctype.h>
#include <math.h>

#include "user/cmd/gc_explain.h"
#include "user/cmd/listing.h"
#include "user/model/event_json.h"
#include "user/model/histogram.h"

struct gc_options {
	struct listing_options listing;
	int64_t min_pause_ns;
	unsigned int generations; /* a bit for each; 0 for all */
	bool wide;
};

struct gc_tally {
	struct histogram pauses;
	int64_t background, induced;
	struct explanation explanation;
};

enum {
	KEY_MIN_PAUSE = 0x100,
	KEY_GEN,
	KEY_EXPLAIN,
};

static const struct argp_option gc_flags[] = {
	{ "min-pause", KEY_MIN_PAUSE, "DURATION", 0,
	  "Show only GCs that paused this long, as in 10ms" },
	{ "gen", KEY_GEN, "N[,N]", 0, "Show only these generations" },
	{ "explain", KEY_EXPLAIN, NULL, 0,
	  "Split each pause: GC work, suspension, waiting for a CPU, throttling, page faults" },
	{ "wide", 'w', NULL, 0, "Add the size and fragmentation of each generation" },
	{ 0 },
};

static unsigned int parse_generations(struct argp_state *state, const char *text)
{
	unsigned int generations = 0;
	const char *at = text;

	do {
		at += strspn(at, ", ");
		at += strncasecmp(at, "gen", strlen("gen")) == 0 ? strlen("gen") : 0;
		if (*at < '0' || *at > '2' || isalnum((unsigned char)at[1])) {
			option__refuse(state, "--gen", text,
				       "expected 0, 1 or 2, or a list such as 1,2");
			break;
		}
		generations |= 1u << (*at++ - '0');
	} while (*at);
	return generations;
}

static error_t parse_gc(int key, char *text, struct argp_state *state)
{
	struct gc_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->listing;
		return 0;
	case KEY_MIN_PAUSE:
		options->min_pause_ns = option__threshold(state, "--min-pause", text);
		return 0;
	case KEY_GEN:
		options->generations |= parse_generations(state, text);
		return 0;
	case KEY_EXPLAIN:
		options->listing.session.capture.interest.subjects |= SUBJECT_PAUSES;
		return 0;
	case 'w':
		options->wide = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct gc_options *options_of(const struct listing_options *listing)
{
	return container_of(listing, struct gc_options, listing);
}

static bool shows_gc(const struct listing_options *listing, const struct event *event)
{
	const struct gc_options *options = options_of(listing);
	const struct gc_event *gc = &event->gc;

	/* What is unknown might pass, so it is shown. */
	return (gc->pause_ns == UNKNOWN || gc->pause_ns >= options->min_pause_ns) &&
	       (!options->generations || gc->generation < 0 || gc->generation > 2 ||
		options->generations >> gc->generation & 1);
}

static void print_generations(const struct gc_event *gc)
{
	static const char *const names[GC_GENERATIONS] = { "gen0", "gen1", "gen2", "loh", "poh" };

	for (int i = 0; i < GC_GENERATIONS; i++) {
		printf("  %s %s", names[i], units__bytes(gc->size_bytes[i]).text);
		if (gc->size_bytes[i] > 0 && gc->fragmentation_bytes[i] != UNKNOWN)
			printf(" (%.0f%% free)", 100.0 * (double)gc->fragmentation_bytes[i] /
							 (double)gc->size_bytes[i]);
	}
}

static void print_gc(const struct listing_options *listing, const struct event *event)
{
	static const char *const methods[] = { "sweep", "compact", NULL };
	const struct gc_event *gc = &event->gc;

	printf("%6s %3s %-10s %-18s %7s %7s %8s %8s %8s %8s %6s %-*s",
	       listing__number(gc->index).text, listing__number(gc->generation).text,
	       enum__name(gc_kind_names, gc->kind) ?: "-",
	       enum__name(gc_reason_names, gc->reason) ?: "-", units__duration(gc->pause_ns).text,
	       units__duration(gc->suspend_ns).text, units__bytes(gc->heap_before_bytes).text,
	       units__bytes(gc->heap_after_bytes).text, units__bytes(gc->allocation_rate).text,
	       units__bytes(gc->promoted_bytes).text, listing__number(gc->pinned_objects).text,
	       options_of(listing)->wide ? (int)strlen("compact") : 0,
	       enum__name(methods, gc->compacting) ?: "-");
	if (options_of(listing)->wide)
		print_generations(gc);
	putchar('\n');
}

static void explain_gc(const struct listing_options *listing, const struct listed_process *listed)
{
	const struct gc_tally *tally = listed->tally;

	explanation__print(&tally->explanation, listing->session.json, listing->stacks);
}

static void release_gc(void *tally)
{
	explanation__release(&((struct gc_tally *)tally)->explanation);
}

static void tally_gc(struct listed_process *listed, const struct event *event)
{
	struct gc_tally *tally = listed->tally;
	struct time_span pauses[2];

	explanation__add(&tally->explanation, event);
	if (event->kind != EVENT_GC)
		return;
	for (size_t i = gc_event__pauses(event, pauses); i--;)
		histogram__add(&tally->pauses, pauses[i].duration_ns);
	tally->background += event->gc.kind == GC_BACKGROUND;
	tally->induced += gc_reason__is_induced(event->gc.reason);
}

static double percent_paused(const struct totals *totals)
{
	return 100.0 * (double)totals->counters.gc_pause_ns /
	       (double)MAX(totals->counters.interval_ns, 1);
}

static void summarize_gc(const struct listing_options *listing UNUSED,
			 const struct listed_process *listed)
{
	const struct totals *totals = &listed->totals;
	const struct gc_tally *tally = listed->tally;
	const struct histogram *pauses = &tally->pauses;
	const struct counters_event *sum = &totals->counters;
	int64_t count = counters__gcs(sum);

	printf("%s GC%s in %s", units__count(count).text, count == 1 ? "" : "s",
	       units__duration(sum->interval_ns).text);
	for (int i = 0; i <= OLDEST_GENERATION && count > MAX(sum->gc_unclassified, 0); i++)
		printf("%s gen%d %s", i ? "," : ":", i, units__count(sum->gc_count[i]).text);
	if (sum->gc_unclassified > 0)
		printf(", generation unknown %s", units__count(sum->gc_unclassified).text);
	if (tally->background || tally->induced)
		printf(" (%s background, %s induced)", units__count(tally->background).text,
		       units__count(tally->induced).text);
	putchar('\n');
	if (!pauses->count)
		return;

	printf("  paused %s, %.2f%% of the time; p50 %s, p90 %s, p99 %s, longest %s\n",
	       units__duration(totals->counters.gc_pause_ns).text, percent_paused(totals),
	       units__duration(histogram__percentile(pauses, 50)).text,
	       units__duration(histogram__percentile(pauses, 90)).text,
	       units__duration(histogram__percentile(pauses, 99)).text,
	       units__duration(pauses->max).text);
	if (sum->gc_other_pause_ns > 0)
		printf("  and for %s more, which the runtime's own total leaves out\n",
		       units__duration(sum->gc_other_pause_ns).text);
	explanation__summarize(&tally->explanation);
	histogram__print(pauses, stdout);
}

static void summarize_gc_json(const struct listed_process *listed, struct json *json)
{
	const struct histogram *pauses = &((const struct gc_tally *)listed->tally)->pauses;

	json__double(json, "paused_percent",
		     listed->totals.counters.gc_pause_ns == UNKNOWN
			     ? NAN
			     : percent_paused(&listed->totals));
	event_json__ms(json, "pause_p50_ms", histogram__percentile(pauses, 50));
	event_json__ms(json, "pause_p90_ms", histogram__percentile(pauses, 90));
	event_json__ms(json, "pause_p99_ms", histogram__percentile(pauses, 99));
	event_json__ms(json, "pause_max_ms", histogram__percentile(pauses, 100));
}

static const struct listing gc_listing = {
	.kind = EVENT_GC,
	.subject = SUBJECT_GC,
	.heading = "    GC GEN KIND       REASON               PAUSE SUSPEND   BEFORE    AFTER  "
		   "ALLOC/s PROMOTED PINNED METHOD",
	.shows = shows_gc,
	.print = print_gc,
	.detail = explain_gc,
	.tally_size = sizeof(struct gc_tally),
	.tally = tally_gc,
	.summarize = summarize_gc,
	.summarize_json = summarize_gc_json,
	.release = release_gc,
};

static const struct argp gc_argp = {
	gc_flags,
	parse_gc,
	"[-- COMMAND...]",
	"Print a line for each garbage collection, then the counts and pauses of each process. "
	"Filters choose lines; the summary covers every collection."
	"\vExamples:\n"
	"  sudo clrbpf gc --all\n"
	"  sudo clrbpf gc --pod 'shop/cart-*' --min-pause 50ms --explain\n"
	"  sudo clrbpf gc -p 1234 --gen 2 --stacks\n"
	"  sudo clrbpf gc --json -- dotnet Shop.dll",
	listing_children,
};

static int run_gc(int argc, char **argv)
{
	struct gc_options options = { 0 };

	command__parse(&gc_argp, argc, argv, &options);
	if (options.listing.session.json)
		options.listing.session.capture.interest.stacks = SUBJECT_INDUCED_GC;
	return listing__run(&gc_listing, &options.listing);
}

const struct command gc_command = { "gc", "Each garbage collection, as it happens", &gc_argp,
				    run_gc };
