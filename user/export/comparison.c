/* The page gets the ComparisonData of web/comparison.js. */
#include "user/export/comparison.h"

#include "base/clock.h"
#include "base/text.h"
#include "user/analyze/app_totals.h"
#include "user/analyze/profile.h"
#include "user/export/heap_data.h"
#include "user/export/overview.h"
#include "user/export/page.h"
#include "user/export/stack_table.h"

#define STACKS_PER_PROFILE 30000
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

struct app {
	struct app_totals sides[SIDE_COUNT];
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
}

/* One line of the table. */
struct change {
	double before, after;
	struct short_text shown[SIDE_COUNT], summary;
};

/* False if neither side knows the figure. */
static bool find_change(const struct app *app, enum app_figure figure, struct change *change)
{
	double before = app_totals__value(&app->sides[SIDE_BEFORE], figure);
	double after = app_totals__value(&app->sides[SIDE_AFTER], figure);
	char *summary = change->summary.text;
	size_t size = sizeof(change->summary.text);

	*change = (struct change){ before,
				   after,
				   { app_figure__format(figure, before),
				     app_figure__format(figure, after) } };
	if (before < 0 || after < 0)
		snprintf(summary, size, "-");
	else if (MAX(before, after) <= MIN(before, after) * 1.0005) /* not "-0.0%" */
		snprintf(summary, size, "same");
	else if (before == 0 || after == 0)
		snprintf(summary, size, "%s", after == 0 ? "gone" : "new");
	else if (after >= 2 * before)
		snprintf(summary, size, "x%.1f", after / before);
	else
		snprintf(summary, size, "%+.1f%%", 100 * (after - before) / before);
	return before >= 0 || after >= 0;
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

void comparison__print(const struct comparison *comparison, FILE *out)
{
	struct change change;

	print_run(&comparison->runs[SIDE_BEFORE], "Before:", out);
	print_run(&comparison->runs[SIDE_AFTER], "After:", out);
	fputs(RATES_NOTE "\n", out);
	for (size_t i = 0; i < comparison->apps.count; i++) {
		const struct app *app = &comparison->apps.items[i];

		fputc('\n', out);
		text__print(out, comparison->names.keys.items[i]);
		fprintf(out, "%s\n%24s %12s %12s %9s\n", presence(app), "", "BEFORE", "AFTER",
			"CHANGE");
		for (int figure = 0; figure < APP_FIGURE_COUNT; figure++)
			if (find_change(app, figure, &change))
				fprintf(out, "  %-22s %12s %12s %9s\n", app_figure__title(figure),
					change.shown[SIDE_BEFORE].text,
					change.shown[SIDE_AFTER].text, change.summary.text);
	}
}

static void write_app(struct json *json, const char *name, const struct app *app)
{
	struct change change;

	json__begin_object(json, NULL);
	json__string(json, "name", name);
	json__string(json, "presence", presence(app));
	json__begin_array(json, "changes");
	for (int figure = 0; figure < APP_FIGURE_COUNT; figure++) {
		if (!find_change(app, figure, &change))
			continue;
		json__begin_object(json, NULL);
		json__string(json, "title", app_figure__title(figure));
		json__bool(json, "isCost", figure > FIGURE_OBSERVED);
		json__double(json, "before", change.before);
		json__double(json, "after", change.after);
		json__string(json, "beforeText", change.shown[SIDE_BEFORE].text);
		json__string(json, "afterText", change.shown[SIDE_AFTER].text);
		json__string(json, "summary", change.summary.text);
		json__end_object(json);
	}
	json__end_array(json);
	json__end_object(json);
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
		int64_t observed =
			app < 0 ? 0 : comparison->apps.items[app].sides[side].counters.interval_ns;

		if (observed <= 0)
			continue;
		json__int(json, NULL, app);
		json__int(json, NULL, stack_table__add(stacks, row->stack));
		json__double(json, NULL, (double)row->weight * NS_PER_SEC / (double)observed);
	}
	json__end_array(json);
	json__end_object(json);
	vec__free(&rows);
}

static void write_data(struct json *json, const void *context)
{
	const struct comparison *comparison = context;
	const struct run *before = &comparison->runs[SIDE_BEFORE];
	const struct run *after = &comparison->runs[SIDE_AFTER];
	struct stack_table stacks = {};

	overview__write(&before->overview, before->title, json, "before");
	overview__write(&after->overview, after->title, json, "after");
	json__begin_array(json, "apps");
	for (size_t i = 0; i < comparison->apps.count; i++)
		write_app(json, comparison->names.keys.items[i], &comparison->apps.items[i]);
	json__end_array(json);
	json__begin_array(json, "graphs");
	for (size_t i = 0; i < ARRAY_SIZE(graphs); i++) {
		const struct profile_measure *measure = &profile_measures[graphs[i]];

		if (!overview__has(&before->overview, measure->subjects) ||
		    !overview__has(&after->overview, measure->subjects))
			continue;
		json__begin_object(json, NULL);
		json__string(json, "title", measure->title);
		json__string(json, "unit", profile_unit_names[measure->unit]);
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
