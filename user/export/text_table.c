/* The hottest methods of each process, as a table for a terminal. */
#include "base/text.h"
#include "user/export/format.h"
#include "user/model/tally.h"

#define PROCESSES_SHOWN 10
#define TYPES_SHOWN 10
#define METHODS_SHOWN 20
#define CALLERS_SHOWN 10
#define ROUTES_SHOWN 10
#define WAITS_SHOWN 6

struct section {
	const struct process *process;
	int64_t weight;
};

typedef VEC(struct section) sections;

struct table {
	FILE *out;
	const struct profile_measure *measure;
	int64_t whole;
	size_t rows; /* 0 for each table's usual number */
	profile_methods methods;
};

static void print_weight(const struct table *table, int64_t weight)
{
	fprintf(table->out, "%9s %5.1f%%  ", profile_measure__format(table->measure, weight).text,
		100.0 * (double)weight / (double)MAX(table->whole, 1));
}

static void print_more(const struct table *table, size_t count, size_t limit)
{
	if (count > limit)
		fprintf(table->out, "%36s(%s more)\n", "",
			units__count((int64_t)(count - limit)).text);
}

/* Prints the first @limit methods that are @wanted, and says how many more there are. */
static void print_methods(const struct table *table, const char *heading, size_t limit,
			  bool (*wanted)(const struct profile_method *method))
{
	size_t count = 0;

	limit = table->rows ?: limit;
	vec_for_each(method, &table->methods) {
		if (!wanted(method) || count++ >= limit)
			continue;
		if (count == 1)
			fprintf(table->out, "\n%16s  %16s  %s\n", "SELF", "TOTAL", heading);
		print_weight(table, method->self);
		print_weight(table, method->total);
		text__print(table->out, method->frame->name);
		fputs(method->frame->kind == FRAME_KERNEL && method->frame->name[0] != '['
			      ? " [kernel]\n"
			      : "\n",
		      table->out);
	}
	print_more(table, count, limit);
}

static bool is_type(const struct profile_method *method)
{
	return method->frame->kind == FRAME_TYPE;
}

static bool is_leaf(const struct profile_method *method)
{
	return method->self && !is_type(method);
}

static bool is_app(const struct profile_method *method)
{
	return frame__is_app(method->frame) && !frame__is_generated(method->frame);
}

static int most_total_first(const void *left, const void *right)
{
	const struct profile_method *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: strcmp(a->frame->name, b->frame->name);
}

static int most_blamed_first(const void *left, const void *right)
{
	const struct profile_method *a = left, *b = right;

	return COMPARE(b->blamed, a->blamed) ?: strcmp(a->frame->name, b->frame->name);
}

/*
 * Each method with all that it calls, up to the next method of the app. Native growth is also
 * blamed on the framework, where its stack has nothing else.
 */
static void print_blamed(const struct table *table)
{
	bool is_growth = table->measure == &profile_measures[PROFILE_UNMANAGED];
	int64_t unblamed = table->whole;
	size_t count = 0, limit = table->rows ?: CALLERS_SHOWN;

	vec_for_each(method, &table->methods) {
		if (!method->blamed || !(is_growth || is_app(method)))
			continue;
		unblamed -= method->blamed;
		if (count++ >= limit)
			continue;
		if (count == 1)
			fprintf(table->out, "\n%16s  %16s  %s\n", is_growth ? "GROWTH" : "OWN",
				"TOTAL", "NEAREST APP METHOD");
		print_weight(table, method->blamed);
		print_weight(table, method->total);
		location__print(table->out, method->frame->name, method->hot_line);
		if (method->hot_line)
			fprintf(table->out, " (%.0f%% of it)",
				100.0 * (double)method->hot_line_weight / (double)method->blamed);
		fputc('\n', table->out);
	}
	print_more(table, count, limit);
	if (count && unblamed > 0) {
		print_weight(table, unblamed);
		fprintf(table->out, "%18s(no method of the app)\n", "");
	}
}

/* The shares are of that route's time. */
static void print_waits(struct table table, const profile_rows *rows,
			const struct tally_entry *route)
{
	struct tally waits = { 0 };

	table.whole = route->weight;
	vec_for_each(row, rows) {
		const struct frame *own = stack__own_frame(row->stack);

		if (row->process == route->key.process &&
		    text__equal(row->stack->frames[row->stack->depth - 1]->name, route->key.name))
			tally__add(&waits,
				   (struct tally_key){ .name = row->stack->frames[0]->name,
						       .detail = own ? own->name : NULL },
				   row->weight);
	}
	tally__sort(&waits);
	for (size_t i = 0; i < MIN(waits.entries.count, WAITS_SHOWN); i++) {
		const struct tally_entry *wait = tally__at(&waits, i);

		fputs("    ", table.out);
		print_weight(&table, wait->weight);
		text__print(table.out, wait->key.detail);
		fputs(wait->key.detail ? " " : "", table.out);
		text__print(table.out, wait->key.name);
		fputc('\n', table.out);
	}
	if (waits.entries.count > WAITS_SHOWN)
		fprintf(table.out, "%22s(%zu more)\n", "", waits.entries.count - WAITS_SHOWN);
	tally__free(&waits);
}

static void print_routes(const struct table *table, const struct profile *profile,
			 const struct process *process)
{
	profile_rows rows = profile__rows(profile);
	size_t limit = table->rows ?: ROUTES_SHOWN;
	struct tally routes = { 0 };

	vec_for_each(row, &rows)
		if (row->process == process)
			tally__add(
				&routes,
				(struct tally_key){
					process,
					.name = row->stack->frames[row->stack->depth - 1]->name },
				row->weight);
	tally__sort(&routes);
	for (size_t i = 0; i < MIN(routes.entries.count, limit); i++) {
		const struct tally_entry *route = tally__at(&routes, i);

		fputc('\n', table->out);
		print_weight(table, route->weight);
		text__print(table->out, route->key.name);
		fputc('\n', table->out);
		print_waits(*table, &rows, route);
	}
	if (routes.entries.count > limit)
		fprintf(table->out, "\n(%zu more routes)\n", routes.entries.count - limit);
	tally__free(&routes);
	vec__free(&rows);
}

static void print_section(const struct profile *profile, const struct section *section, FILE *out)
{
	struct table table = { out, profile__totals(profile)->measure, section->weight,
			       profile__totals(profile)->rows };
	char label[PROFILE_LABEL_SIZE];

	fputc('\n', out);
	text__print(out, profile__process_label(label, section->process));
	fprintf(out, ": %s\n", profile_measure__format(table.measure, section->weight).text);
	if (!section->process)
		return;
	if (table.measure == &profile_measures[PROFILE_REQUESTS]) {
		print_routes(&table, profile, section->process);
		return;
	}
	table.methods = profile__methods(profile, section->process);
	print_methods(&table, "TYPE", TYPES_SHOWN, is_type);
	vec__sort(&table.methods, most_blamed_first);
	print_blamed(&table);
	vec__sort(&table.methods, profile_method__hottest_first);
	print_methods(&table, "METHOD, BY SELF", METHODS_SHOWN, is_leaf);
	vec__sort(&table.methods, most_total_first);
	print_methods(&table, "APP METHOD, BY TOTAL", CALLERS_SHOWN, is_app);
	vec__free(&table.methods);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct section *a = left, *b = right;

	return COMPARE(b->weight, a->weight);
}

static sections find_sections(const struct profile *profile)
{
	profile_rows rows = profile__rows(profile);
	sections all = {};

	vec_for_each(row, &rows) {
		if (!all.count || all.items[all.count - 1].process != row->process)
			vec__push(&all, (struct section){ row->process });
		total__add(&all.items[all.count - 1].weight, row->weight);
	}
	vec__sort(&all, heaviest_first);
	vec__free(&rows);
	return all;
}

static void print_note(void *out, const char *text)
{
	text__print(out, text);
	fputc('\n', out);
}

void text_table__write(const struct profile *profile, FILE *out)
{
	const struct profile_totals *totals = profile__totals(profile);
	sections all = find_sections(profile);

	fprintf(out, "%s: ", totals->measure->title);
	if (totals->measure->unit != PROFILE_COUNT)
		fprintf(out, "%s in ",
			profile_measure__format(totals->measure, totals->weight).text);
	fprintf(out, "%s %s over %s\n", units__count(totals->count).text, totals->measure->counted,
		units__duration(totals->end - totals->start).text);
	profile__notes(profile, print_note, out);
	for (size_t i = 0; i < MIN(all.count, PROCESSES_SHOWN); i++)
		print_section(profile, &all.items[i], out);
	if (all.count > PROCESSES_SHOWN)
		fprintf(out, "\n(%zu more processes; the other formats hold them all)\n",
			all.count - PROCESSES_SHOWN);
	vec__free(&all);
}
