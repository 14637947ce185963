/* The page gets the ComparisonData of web/comparison.js. */
#include "user/export/comparison.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/analyze/app_totals.h"
#include "user/analyze/profile.h"
#include "user/export/heap_data.h"
#include "user/export/overview.h"
#include "user/export/page.h"
#include "user/export/stack_table.h"

#define STACKS_PER_PROFILE 30000
/* A gap that lasts a whole run does not begin and end exactly with it. */
#define LEAST_SEEN_PART 20
#define RATES_NOTE "Rates are for one second of one process."

static const enum profile_kind graphs[] = {
	PROFILE_CPU, PROFILE_OFF_CPU, PROFILE_ALLOC, PROFILE_LOCK, PROFILE_EXCEPTIONS,
};

struct run {
	char *title;
	struct overview overview;
	struct numbering processes; /* by id */
	struct profile *profiles[ARRAY_SIZE(graphs)];
	struct process_heaps heaps;
};

/* How much a graph has seen of an app. */
struct coverage {
	int64_t unseen_ns;
	bool has_events;
	bool has_open_gap; /* one without a length, which may have lasted the whole run */
};

struct app {
	struct app_totals sides[SIDE_COUNT];
	struct coverage coverage[SIDE_COUNT][ARRAY_SIZE(graphs)];
};

struct comparison {
	struct run runs[SIDE_COUNT];
	struct numbering names;
	VEC(struct app) apps; /* by the number of their name */
};

struct comparison *comparison__new(const char *before, const char *after, bool plumbing)
{
	struct comparison *comparison = xcalloc(1, sizeof(*comparison));

	for (int side = 0; side < SIDE_COUNT; side++) {
		comparison->runs[side].title = xstrdup(side == SIDE_BEFORE ? before : after);
		for (size_t i = 0; i < ARRAY_SIZE(graphs); i++)
			comparison->runs[side].profiles[i] = profile__new(
				(struct profile_options){ graphs[i], .plumbing = plumbing,
							  .stack_limit = STACKS_PER_PROFILE });
	}
	return comparison;
}

void comparison__free(struct comparison *comparison)
{
	for (struct run *run = comparison->runs; run < comparison->runs + SIDE_COUNT; run++) {
		for (size_t i = 0; i < ARRAY_SIZE(graphs); i++)
			profile__free(run->profiles[i]);
		process_heaps__free(&run->heaps);
		overview__free(&run->overview);
		numbering__free(&run->processes);
		free(run->title);
	}
	numbering__free(&comparison->names);
	vec__free(&comparison->apps);
	free(comparison);
}

static bool is_new(struct run *run, const struct process *process)
{
	size_t known = run->processes.keys.count;

	return numbering__of(&run->processes, &process->id, sizeof(process->id)) == known;
}

static void coverage__add(struct coverage *coverage, enum profile_kind kind,
			  const struct event *event)
{
	const struct profile_measure *measure = &profile_measures[kind];

	coverage->has_events |= profile_measure__weigh(kind, event) >= 0;
	if (event->kind != EVENT_LOST || event->lost.count != UNKNOWN ||
	    !text__equal(event->lost.what, measure->lost ?: measure->name))
		return;
	total__add(&coverage->unseen_ns, event->lost.duration_ns);
	coverage->has_open_gap |= event->lost.duration_ns == UNKNOWN;
}

void comparison__handle(struct comparison *comparison, enum side side, const struct event *event)
{
	struct run *run = &comparison->runs[side];
	size_t app;

	overview__handle(&run->overview, event);
	process_heaps__add(&run->heaps, event);
	/* The overview tells of losses, once for all the profiles. */
	for (size_t i = 0; i < ARRAY_SIZE(graphs) && event->kind != EVENT_LOST; i++)
		profile__handle(run->profiles[i], event);
	if (!event->process)
		return;
	app = numbering__of_text(&comparison->names, event->process->name);
	if (app == comparison->apps.count)
		vec__push(&comparison->apps,
			  (struct app){ { app_totals__make(), app_totals__make() } });
	/* A process is announced again when more is learnt about it. */
	if (event->kind != EVENT_PROCESS || is_new(run, event->process))
		app_totals__add(&comparison->apps.items[app].sides[side], event);
	for (size_t i = 0; i < ARRAY_SIZE(graphs); i++)
		coverage__add(&comparison->apps.items[app].coverage[side][i], graphs[i], event);
}

/* One line of the table. */
struct change {
	size_t app;
	enum app_figure figure;
	enum app_trend trend;
	double before, after;
	struct short_text shown[SIDE_COUNT], summary;
};

typedef VEC(struct change) changes;

/* False if neither side knows the figure. */
static bool find_change(const struct comparison *comparison, size_t index, enum app_figure figure,
			struct change *change)
{
	const struct app *app = &comparison->apps.items[index];
	double before = app_totals__value(&app->sides[SIDE_BEFORE], figure);
	double after = app_totals__value(&app->sides[SIDE_AFTER], figure);
	char *summary = change->summary.text;
	size_t size = sizeof(change->summary.text);

	*change = (struct change){
		index,
		figure,
		app_totals__trend(&app->sides[SIDE_BEFORE], &app->sides[SIDE_AFTER], figure),
		before,
		after,
		{ app_figure__format(figure, before), app_figure__format(figure, after) }
	};
	if (before < 0 || after < 0)
		snprintf(summary, size, "-");
	else if (MAX(before, after) <= MIN(before, after) * APP_SAME_RATIO)
		snprintf(summary, size, "same");
	else if (before == 0 || after == 0)
		snprintf(summary, size, "%s", after == 0 ? "gone" : "new");
	else if (after >= 2 * before)
		snprintf(summary, size, "x%.1f", after / before);
	else
		snprintf(summary, size, "%+.1f%%", 100 * (after - before) / before);
	return before >= 0 || after >= 0;
}

static int steepest_first(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return COMPARE(a->before / a->after, b->before / b->after) ?: COMPARE(a->app, b->app) ?: COMPARE(a->figure, b->figure);
}

static changes find_worse(const struct comparison *comparison)
{
	struct change change;
	changes worse = {};

	for (size_t i = 0; i < comparison->apps.count; i++)
		for (int figure = 0; figure < APP_FIGURE_COUNT; figure++)
			if (find_change(comparison, i, figure, &change) &&
			    change.trend == TREND_WORSE)
				vec__push(&worse, change);
	vec__sort(&worse, steepest_first);
	return worse;
}

static const char *presence(const struct app *app)
{
	if (app->sides[SIDE_BEFORE].processes < 0)
		return " (only after)";
	return app->sides[SIDE_AFTER].processes < 0 ? " (only before)" : "";
}

static void print_run(const struct run *run, const char *label, FILE *out)
{
	fprintf(out, "%-8s", label);
	text__print(out, run->title);
	fprintf(out, ", %s\n", units__duration(run->overview.end - run->overview.start).text);
	vec_for_each(loss, &run->overview.losses.all) {
		char *text = loss__describe(loss);

		fprintf(out, "%8s", "");
		text__print(out, text);
		fputc('\n', out);
		free(text);
	}
}

static void print_worse(const struct comparison *comparison, FILE *out)
{
	changes worse = find_worse(comparison);

	fputs(worse.count ? "\nWorse:\n" : "\nNothing got worse by more than noise.\n", out);
	vec_for_each(change, &worse) {
		fprintf(out, "  %7s  %s in ", change->summary.text,
			app_figure__title(change->figure));
		text__print(out, comparison->names.keys.items[change->app]);
		fprintf(out, ", from %s to %s\n", change->shown[SIDE_BEFORE].text,
			change->shown[SIDE_AFTER].text);
	}
	vec__free(&worse);
}

void comparison__print(const struct comparison *comparison, FILE *out)
{
	struct change change;

	print_run(&comparison->runs[SIDE_BEFORE], "Before:", out);
	print_run(&comparison->runs[SIDE_AFTER], "After:", out);
	fputs(RATES_NOTE "\n", out);
	print_worse(comparison, out);
	for (size_t i = 0; i < comparison->apps.count; i++) {
		const struct app *app = &comparison->apps.items[i];

		fputc('\n', out);
		text__print(out, comparison->names.keys.items[i]);
		fprintf(out, "%s\n%24s %12s %12s %9s\n", presence(app), "", "BEFORE", "AFTER",
			"CHANGE");
		for (int figure = 0; figure < APP_FIGURE_COUNT; figure++)
			if (find_change(comparison, i, figure, &change))
				fprintf(out, "  %-22s %12s %12s %9s%s\n", app_figure__title(figure),
					change.shown[SIDE_BEFORE].text,
					change.shown[SIDE_AFTER].text, change.summary.text,
					change.trend == TREND_NOISE ? "  within noise" : "");
	}
}

static void write_change(struct json *json, const struct change *change)
{
	static const char *const trend_names[] = { "", "noise", "worse", "better" };

	json__begin_object(json, NULL);
	json__int(json, "app", (int64_t)change->app);
	json__string(json, "title", app_figure__title(change->figure));
	json__string(json, "trend", trend_names[change->trend]);
	json__string(json, "before", change->shown[SIDE_BEFORE].text);
	json__string(json, "after", change->shown[SIDE_AFTER].text);
	json__string(json, "summary", change->summary.text);
	json__end_object(json);
}

static void write_apps(struct json *json, const struct comparison *comparison)
{
	changes worse = find_worse(comparison);
	struct change change;

	json__begin_array(json, "apps");
	for (size_t i = 0; i < comparison->apps.count; i++) {
		json__begin_object(json, NULL);
		json__string(json, "name", comparison->names.keys.items[i]);
		json__string(json, "presence", presence(&comparison->apps.items[i]));
		json__begin_array(json, "changes");
		for (int figure = 0; figure < APP_FIGURE_COUNT; figure++)
			if (find_change(comparison, i, figure, &change))
				write_change(json, &change);
		json__end_array(json);
		json__end_object(json);
	}
	json__end_array(json);
	json__begin_array(json, "worse");
	vec_for_each(each, &worse)
		write_change(json, each);
	json__end_array(json);
	vec__free(&worse);
}

/* For how long a graph saw the app: 0 if it did not run, and NAN if it ran all but unseen. */
static double seconds_seen(const struct app *app, enum side side, size_t graph)
{
	const struct coverage *coverage = &app->coverage[side][graph];
	int64_t ran_ns = MAX(app->sides[side].counters.interval_ns, 0);
	int64_t seen_ns = ran_ns - coverage->unseen_ns;

	if (coverage->has_open_gap && !coverage->has_events)
		return NAN;
	return seen_ns < ran_ns / LEAST_SEEN_PART ? NAN : (double)seen_ns / NS_PER_SEC;
}

static void write_note(void *json, const char *text)
{
	json__string(json, NULL, text);
}

static void write_rates(struct json *json, const struct comparison *comparison, enum side side,
			size_t graph, struct stack_table *stacks)
{
	const struct profile *profile = comparison->runs[side].profiles[graph];
	profile_rows rows = profile__rows(profile);

	json__begin_object(json, side == SIDE_BEFORE ? "before" : "after");
	json__begin_array(json, "notes");
	profile__notes(profile, write_note, json);
	json__end_array(json);
	json__begin_array(json, "rows");
	vec_for_each(row, &rows) {
		const char *name = row->process ? row->process->name : "";
		int64_t app = numbering__find(&comparison->names, name, strlen(name));
		double weight = (double)row->weight, seconds, other;

		if (app < 0)
			continue;
		seconds = seconds_seen(&comparison->apps.items[app], side, graph);
		other = seconds_seen(&comparison->apps.items[app], !side, graph);
		if (!seconds || isnan(seconds + other))
			continue;
		json__int(json, NULL, app);
		json__int(json, NULL, stack_table__add(stacks, row->stack));
		json__double(json, NULL, weight / seconds);
		/* Its part in the variance of the change, if samples come at one Poisson rate in
		 * both. */
		json__double(json, NULL,
			     weight * weight / (double)MAX(row->count, 1) / seconds /
				     (other ?: seconds));
	}
	json__end_array(json);
	json__end_object(json);
	vec__free(&rows);
}

/* The apps that a graph leaves out, since a side of theirs is unknown and would pass for zero. */
static void write_unseen(struct json *json, const struct comparison *comparison, size_t graph)
{
	json__begin_array(json, "unseen");
	for (size_t i = 0; i < comparison->apps.count; i++) {
		const struct app *app = &comparison->apps.items[i];

		if (isnan(seconds_seen(app, SIDE_BEFORE, graph) +
			  seconds_seen(app, SIDE_AFTER, graph)))
			json__int(json, NULL, (int64_t)i);
	}
	json__end_array(json);
}

static void write_data(struct json *json, const void *context)
{
	const struct comparison *comparison = context;
	const struct run *before = &comparison->runs[SIDE_BEFORE];
	const struct run *after = &comparison->runs[SIDE_AFTER];
	struct stack_table stacks = {};

	overview__write(&before->overview, before->title, json, "before");
	overview__write(&after->overview, after->title, json, "after");
	write_apps(json, comparison);
	json__begin_array(json, "graphs");
	for (size_t i = 0; i < ARRAY_SIZE(graphs); i++) {
		const struct profile_measure *measure = &profile_measures[graphs[i]];

		if (!overview__has(&before->overview, measure->subjects) ||
		    !overview__has(&after->overview, measure->subjects))
			continue;
		json__begin_object(json, NULL);
		json__string(json, "title", measure->title);
		json__string(json, "unit", profile_unit_names[measure->unit]);
		write_unseen(json, comparison, i);
		write_rates(json, comparison, SIDE_BEFORE, i, &stacks);
		write_rates(json, comparison, SIDE_AFTER, i, &stacks);
		json__end_object(json);
	}
	json__end_array(json);
	heap_data__write(json, &after->heaps, &before->heaps, &stacks);
	stack_table__write(&stacks, json);
	stack_table__free(&stacks);
}

void comparison__write(const struct comparison *comparison, FILE *out)
{
	page__write(out, "comparison.html", write_data, comparison);
}
