#include "base/text.h"
#include "user/cmd/listing.h"

#define SITES_PER_TYPE 5
#define LINES_PER_SITE 3

enum {
	KEY_TYPE = 0x100
};

static const struct argp_option exception_flags[] = {
	{ "type", KEY_TYPE, "GLOB[,GLOB]", 0,
	  "Show and count only these types, with or without namespace" },
	{ 0 },
};

static error_t parse_exceptions(int key, char *text, struct argp_state *state)
{
	struct listing_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = options;
	else if (key == KEY_TYPE && options->session.capture.exception_type)
		argp_error(state, "--type can be given once; for several, write A,B or a glob");
	else if (key == KEY_TYPE && !*text)
		option__refuse(state, "--type", text, "expected a name or a glob");
	else if (key == KEY_TYPE)
		options->session.capture.exception_type = text;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static void print_exception(const struct listing_options *options UNUSED, const struct event *event)
{
	const struct exception_event *exception = &event->exception;

	printf("%7s %s", listing__number(event->tid).text,
	       exception->rethrow == true ? "[rethrow] " : "");
	text__print(stdout, exception->type);
	if (exception->message) {
		fputs(": ", stdout);
		text__print(stdout, exception->message);
	}
	putchar('\n');
}

static void print_counts(int64_t count, int64_t rethrows)
{
	printf("  %10s %10s ", units__count(count).text, units__count(count - rethrows).text);
}

/* A line that has all of a site's throws goes after its name, and others on rows of their own. */
static void print_site(const struct throw_total *site)
{
	bool is_one_line = site->lines.count == 1 && site->lines.items[0].count == site->count;

	print_counts(site->count, site->rethrows);
	fputs(site->count == site->rethrows ? "  rethrown in " : "  in ", stdout);
	location__print(stdout, site->site ?: "[unknown]",
			is_one_line ? site->lines.items[0].location : NULL);
	putchar('\n');
	for (size_t i = 0; !is_one_line && i < MIN(site->lines.count, LINES_PER_SITE); i++) {
		print_counts(site->lines.items[i].count, site->lines.items[i].rethrows);
		location__print(stdout, "    at", site->lines.items[i].location);
		putchar('\n');
	}
	if (site->lines.count > LINES_PER_SITE)
		printf("%28sand at other lines\n", "");
}

static void print_sites(const throw_totals *sites, const char *type, bool with_stacks)
{
	size_t shown = 0;

	vec_for_each(site, sites) {
		if (!text__equal(site->type, type) || shown++ >= SITES_PER_TYPE)
			continue;
		print_site(site);
		if (with_stacks)
			listing__print_stack(site->stack, 28);
	}
	if (shown > SITES_PER_TYPE)
		printf("%26sand in %zu more methods\n", "", shown - SITES_PER_TYPE);
}

static void summarize_exceptions(const struct listing_options *options,
				 const struct listed_process *listed)
{
	const struct totals *totals = &listed->totals;
	throw_totals types = totals__throws(totals, false), sites = totals__throws(totals, true);

	printf("%s throw%s in %s", units__count(totals->counters.exception_count).text,
	       totals->counters.exception_count == 1 ? "" : "s",
	       units__duration(totals->counters.interval_ns).text);
	if (options->session.capture.exception_type)
		printf(" of types that match '%s'", options->session.capture.exception_type);
	if (totals->rethrow_count)
		printf(", from %s failures; the rest are rethrows",
		       units__count(totals->counters.exception_count - totals->rethrow_count).text);
	putchar('\n');
	if (totals->merged_throw_count)
		printf("  There were too many sites to keep apart: %s throws are shown without "
		       "theirs.\n",
		       units__count(totals->merged_throw_count).text);

	if (types.count)
		printf("  %10s %10s %s\n", "THROWS", "FAILURES", "TYPE");
	vec_for_each(type, &types) {
		print_counts(type->count, type->rethrows);
		text__print(stdout, type->type ?: "[unknown]");
		putchar('\n');
		print_sites(&sites, type->type, options->stacks);
	}
	vec__free(&types);
	vec__free(&sites);
}

static const struct listing exception_listing = {
	.kind = EVENT_EXCEPTION,
	.subject = SUBJECT_EXCEPTIONS,
	.heading = "    TID EXCEPTION",
	.print = print_exception,
	.summarize = summarize_exceptions,
};

static const struct argp exceptions_argp = {
	exception_flags,
	parse_exceptions,
	"[-- COMMAND...]",
	"Print a line for each exception that is thrown, caught or not, then totals by type and "
	"throw site. Past 1,000 a second in one process the lines are thinned; totals stay exact."
	"\vExamples:\n"
	"  sudo clrbpf exceptions --all\n"
	"  sudo clrbpf exceptions --unit shop --type '*Timeout*' --stacks\n"
	"  sudo clrbpf exceptions -p 1234 -d 30s --summary",
	listing_children,
};

static int run_exceptions(int argc, char **argv)
{
	struct listing_options options = { 0 };

	options.session.capture.lines.scope = LINES_IN_APP;
	command__parse(&exceptions_argp, argc, argv, &options);
	options.stacks |= options.session.json;
	return listing__run(&exception_listing, &options);
}

const struct command exceptions_command = { "exceptions", "Each exception that is thrown",
					    &exceptions_argp, run_exceptions };
