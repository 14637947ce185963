/* Writes the ReportData of web/recording.js. */
#include "user/export/report.h"

#include "base/clock.h"
#include "user/analyze/alloc_bias.h"
#include "user/analyze/profile.h"
#include "user/analyze/triage.h"
#include "user/export/heap_data.h"
#include "user/export/overview.h"
#include "user/export/page.h"
#include "user/export/report_tables.h"
#include "user/export/stack_table.h"

/* For the frames and stacks of all tables together. */
#define STACK_BYTES_LIMIT (7 << 20)
#define SHRINK_ATTEMPTS 12

struct report {
	char *title;
	struct overview overview;
	struct report_tables tables;
	struct triage *triage;
	struct process_heaps heaps;
	struct alloc_bias alloc_bias;
};

/* The numbers by which the page refers to things. */
struct page {
	const struct report *report;
	struct numbering *processes;
	struct stack_table *stacks;
};

struct report *report__new(const char *title, bool plumbing, bool lines)
{
	struct report *report = xcalloc(1, sizeof(*report));

	report->title = xstrdup(title);
	report->triage = triage__new(NULL);
	report_tables__init(&report->tables);
	report->tables.plumbing = plumbing;
	report->tables.lines = lines;
	return report;
}

void report__free(struct report *report)
{
	report_tables__free(&report->tables);
	overview__free(&report->overview);
	process_heaps__free(&report->heaps);
	triage__free(report->triage);
	free(report->title);
	free(report);
}

void report__handle(struct report *report, const struct event *event)
{
	overview__handle(&report->overview, event);
	report->tables.start = report->overview.start;
	report_tables__add(&report->tables, event);
	triage__add(report->triage, event);
	process_heaps__add(&report->heaps, event);
	alloc_bias__add(&report->alloc_bias, event);
}

static void write_names(struct json *json, const char *key, const char *const *names)
{
	json__begin_array(json, key);
	for (; *names; names++)
		json__string(json, NULL, *names);
	json__end_array(json);
}

/* Times are in microseconds, each from the one before, which keeps them short. */
static void write_series(struct json *json, const struct page *page, const struct bins *table,
			 const struct series *series)
{
	int64_t origin = page->report->overview.start / NS_PER_US;

	json__begin_array(json, NULL);
	json__int(json, NULL,
		  (int64_t)numbering__of_pointer(page->processes, series->entry.key.process));
	json__int(json, NULL, stack_table__add(page->stacks, series->entry.key.stack));
	json__string(json, NULL, series->entry.key.name);
	json__begin_array(json, NULL);
	for (size_t i = 0; i < series->count; i++) {
		const struct cell *cell = bins__cell(table, series, i);
		int64_t start = cell->start / NS_PER_US;

		json__int(json, NULL, start - origin);
		json__int(json, NULL, cell->end / NS_PER_US - start);
		for (size_t column = 0; column < table->columns; column++)
			json__int(json, NULL, cell->values[column]);
		origin = start;
	}
	json__end_array(json);
	json__end_array(json);
}

static void write_table(struct json *json, const struct page *page, enum report_table which)
{
	static const char *const rule_names[] = { "sum", "max", "peak" };
	const struct bins *table = &page->report->tables.all[which];

	json__begin_object(json, report_table_names[which]);
	json__int(json, "binWidth", table->width_ns);
	json__int(json, "merged", bins__merged_weight(table));
	json__begin_object(json, "columns");
	for (const struct bin_column *column = table->layout.columns; column->name; column++)
		json__string(json, column->name, rule_names[column->rule]);
	json__end_object(json);
	json__begin_array(json, "series");
	bins_for_each(series, table)
		write_series(json, page, table, series);
	json__end_array(json);
	json__end_object(json);
}

/* Its numbers as the terminal shows them, since their JSON names do not say all of their measure.
 */
static void write_finding_texts(struct json *json, const struct finding *finding)
{
	json__begin_array(json, "facts");
	vec_for_each(evidence, &finding->evidence) {
		json__begin_object(json, NULL);
		json__string(json, "name", evidence->name);
		json__string(json, evidence->text ? "text" : "amount",
			     evidence->text
				     ?: measure__format(evidence->measure, evidence->number).text);
		json__end_object(json);
	}
	json__end_array(json);
	json__begin_array(json, "amounts");
	vec_for_each(suspect, &finding->suspects)
		json__string(json, NULL,
			     measure__format(finding->ranking_measure, suspect->amount).text);
	json__end_array(json);
}

static void write_verdict(struct json *json, const struct page *page, const struct verdict *verdict)
{
	json__begin_array(json, "findings");
	vec_for_each(finding, &verdict->findings) {
		json__begin_object(json, NULL);
		json__int(json, "process",
			  (int64_t)numbering__of_pointer(page->processes, finding->process));
		finding__json(finding, json);
		write_finding_texts(json, finding);
		json__end_object(json);
	}
	json__end_array(json);
	json__begin_object(json, "verdict");
	verdict__json(verdict, json);
	json__end_object(json);
}

static void write_processes(struct json *json, const struct numbering *processes)
{
	char label[PROFILE_LABEL_SIZE];

	json__begin_array(json, "processes");
	for (size_t i = 0; i < processes->keys.count; i++) {
		const struct process *process = numbering__pointer(processes, i);

		json__begin_object(json, NULL);
		json__string(json, "label", profile__process_label(label, process));
		json__bool(json, "isProcess", process);
		json__string(json, "runtime", process ? process->runtime : NULL);
		json__string(json, "place",
			     process ? process->pod ?: process->container ?: process->unit : NULL);
		json__string(json, "untraced",
			     process && !process->traceable ? process->reason ?: "not traceable"
							    : NULL);
		json__end_object(json);
	}
	json__end_array(json);
}

static void write_data(struct json *json, const void *context)
{
	const struct page *page = context;
	const struct report *report = page->report;
	char *alloc_bias = alloc_bias__note(&report->alloc_bias);
	struct verdict verdict = {};

	overview__write(&report->overview, report->title, json, "overview");
	json__int(json, "idle", report->tables.idle_ns);
	json__string(json, "allocBias", alloc_bias);
	free(alloc_bias);
	write_names(json, "gcKinds", gc_kind_names);
	write_names(json, "gcReasons", gc_reason_names);
	json__begin_object(json, "tables");
	for (int i = 0; i < REPORT_TABLE_COUNT; i++)
		write_table(json, page, i);
	json__end_object(json);
	triage__conclude(report->triage, &verdict);
	write_verdict(json, page, &verdict);
	write_processes(json, page->processes);
	heap_data__write(json, &report->heaps, NULL, page->stacks);
	stack_table__write(page->stacks, json);
	verdict__free(&verdict);
}

/* Returns the table that took the most room. */
static struct bins *add_stacks(struct report_tables *tables, struct stack_table *stacks)
{
	struct bins *largest = tables->all;
	size_t most = 0;

	for (struct bins *table = tables->all; table < tables->all + REPORT_TABLE_COUNT; table++) {
		size_t before = stacks->bytes;

		bins_for_each(series, table)
			stack_table__add(stacks, series->entry.key.stack);
		if (stacks->bytes - before > most) {
			most = stacks->bytes - before;
			largest = table;
		}
	}
	return largest;
}

void report__write(struct report *report, FILE *out)
{
	struct numbering processes = {};
	struct stack_table stacks = {};

	for (int attempt = 0; attempt < SHRINK_ATTEMPTS; attempt++) {
		struct bins *largest = add_stacks(&report->tables, &stacks);

		if (stacks.bytes <= STACK_BYTES_LIMIT)
			break;
		stack_table__free(&stacks);
		bins__halve_keys(largest);
	}
	for (size_t i = 0; i < REPORT_TABLE_COUNT; i++)
		bins__settle(&report->tables.all[i]);
	page__write(out, "report.html", write_data, &(struct page){ report, &processes, &stacks });
	stack_table__free(&stacks);
	numbering__free(&processes);
}
