#include "user/export/heap_data.h"

#include "user/analyze/heap_profile.h"

#define HEAPS_SHOWN 20
#define HOLDERS_SHOWN 50
#define TYPES_SHOWN 300
#define PATHS_SHOWN 2000

static void write_holders(struct json *json, const char *key, const struct heap_holders *holders)
{
	json__begin_array(json, key);
	vec_for_each(holder, &holders->all) {
		json__begin_object(json, NULL);
		json__string(json, "text", holder->event->heap_holder.text);
		json__int(json, "bytes", holder->event->heap_holder.retained_bytes);
		json__int(json, "growth", holder->growth_bytes);
		json__end_object(json);
	}
	json__end_array(json);
}

static void write_type(struct json *json, const struct heap_type_row *row)
{
	json__begin_object(json, NULL);
	json__string(json, "name", row->now.type);
	json__int(json, "count", row->count);
	json__int(json, "bytes", row->bytes);
	heap_growth__json(json, "growthCount", row->growth_count);
	heap_growth__json(json, "growth", row->growth_bytes);
	json__end_object(json);
}

/* The largest, and of the rest as many again that have changed. */
static void write_types(struct json *json, const struct heap_summary *summary)
{
	size_t count = 0;

	json__begin_array(json, "types");
	vec_for_each(row, &summary->types) {
		if (heap_type_row__has_changed(row) ? count >= 2 * (size_t)TYPES_SHOWN
						    : count >= TYPES_SHOWN || row->count <= 0)
			continue;
		write_type(json, row);
		count++;
	}
	json__end_array(json);
}

static void write_graph(struct json *json, const char *key, enum profile_kind kind,
			const struct heap_summary *summary, struct stack_table *stacks)
{
	struct profile *profile =
		profile__new((struct profile_options){ kind, .stack_limit = PATHS_SHOWN });
	profile_rows rows;

	heap_profile__add(profile, summary);
	rows = profile__rows(profile);
	json__begin_array(json, key);
	vec_for_each(row, &rows) {
		json__int(json, NULL, stack_table__add(stacks, row->stack));
		json__int(json, NULL, row->weight);
	}
	json__end_array(json);
	vec__free(&rows);
	profile__free(profile);
}

static void write_owned_text(struct json *json, const char *key, char *text)
{
	json__string(json, key, text);
	free(text);
}

static void write_look(struct json *json, const struct heap_look *look,
		       const struct heap_look *before, struct stack_table *stacks)
{
	struct heap_summary summary = heap_summary__make(look, before, HOLDERS_SHOWN);
	char label[PROFILE_LABEL_SIZE];

	json__begin_object(json, NULL);
	json__string(json, "label", profile__process_label(label, look->heap->process));
	json__string(json, "app", look->heap->process->name);
	json__string(json, "time", units__rfc3339(look->time).text);
	json__string(json, "since", before ? units__rfc3339(before->time).text : NULL);
	json__string(json, "onlyType", look->heap->heap.only_type);
	write_owned_text(json, "headline", heap_summary__headline(&summary));
	write_owned_text(json, "growth", before ? heap_summary__growth_headline(&summary) : NULL);
	json__begin_array(json, "warnings");
	vec_for_each(warning, &summary.warnings)
		json__string(json, NULL, *warning);
	json__end_array(json);
	write_holders(json, "largest", &summary.largest);
	write_holders(json, "growing", &summary.growing);
	write_types(json, &summary);
	write_graph(json, "retainedPaths", PROFILE_HEAP, &summary, stacks);
	write_graph(json, "growingPaths", PROFILE_HEAP_GROWTH, &summary, stacks);
	json__end_object(json);
	heap_summary__free(&summary);
}

void heap_data__write(struct json *json, const struct process_heaps *heaps,
		      const struct process_heaps *baseline, struct stack_table *stacks)
{
	struct process_heaps sorted = {}; /* it only borrows */
	size_t count;

	vec_for_each(heap, &heaps->all)
		if (heap->history.looks)
			vec__push(&sorted.all, *heap);
	process_heaps__sort(&sorted);
	count = MIN(sorted.all.count, HEAPS_SHOWN);

	json__begin_object(json, "heaps");
	json__int(json, "leftOut", (int64_t)(sorted.all.count - count));
	json__begin_array(json, "looks");
	for (size_t i = 0; i < count; i++) {
		const struct process_heap *heap = &sorted.all.items[i];
		const struct heap_snapshot *before =
			baseline ? process_heaps__baseline(baseline, heap->process)
				 : heap_history__earlier(&heap->history);

		write_look(json, &heap_history__last(&heap->history)->look,
			   before ? &before->look : NULL, stacks);
	}
	json__end_array(json);
	json__end_object(json);
	vec__free(&sorted.all);
}
