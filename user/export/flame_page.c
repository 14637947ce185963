/* One profile as a flame graph in a page: the FlamePageData of web/flame_page.js. */
#include "user/export/format.h"
#include "user/export/page.h"
#include "user/export/stack_table.h"

static void write_note(void *json, const char *text)
{
	json__string(json, NULL, text);
}

static void write_rows(struct json *json, const struct profile *profile)
{
	profile_rows rows = profile__rows(profile);
	struct numbering processes = {};
	struct stack_table stacks = {};
	char label[PROFILE_LABEL_SIZE];

	json__begin_array(json, "rows");
	vec_for_each(row, &rows) {
		json__int(json, NULL, (int64_t)numbering__of_pointer(&processes, row->process));
		json__int(json, NULL, stack_table__add(&stacks, row->stack));
		json__int(json, NULL, row->weight);
	}
	json__end_array(json);
	json__begin_array(json, "processes");
	for (size_t i = 0; i < processes.keys.count; i++)
		json__string(json, NULL,
			     profile__process_label(label, numbering__pointer(&processes, i)));
	json__end_array(json);
	stack_table__write(&stacks, json);

	stack_table__free(&stacks);
	numbering__free(&processes);
	vec__free(&rows);
}

static void write_data(struct json *json, const void *profile)
{
	const struct profile_totals *totals = profile__totals(profile);

	json__string(json, "title", totals->measure->title);
	json__string(json, "unit", profile_unit_names[totals->measure->unit]);
	json__string(json, "counted", totals->measure->counted);
	json__int(json, "count", totals->count);
	json__string(json, "start", totals->start ? units__rfc3339(totals->start).text : NULL);
	json__int(json, "duration", totals->end - totals->start);
	json__begin_array(json, "notes");
	profile__notes(profile, write_note, json);
	json__end_array(json);
	write_rows(json, profile);
}

void flame_page__write(const struct profile *profile, FILE *out)
{
	page__write(out, "flame_page.html", write_data, profile);
}
