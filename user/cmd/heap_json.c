#include "user/cmd/heap_print.h"
#include "user/model/event_json.h"

static struct json begin_line(FILE *out, const struct event *event)
{
	const struct schema *schema = event__schema(event->kind);
	struct json json = { .out = out };

	event_json__begin(&json, schema->name, event->time, event->process);
	schema_for_each(field, schema)
		event_json__field(&json, field, event__record(event));
	return json;
}

static void print_totals(FILE *out, const struct heap_summary *summary)
{
	struct json json = begin_line(out, summary->look->heap);

	if (summary->before) {
		json__string(&json, "since", units__rfc3339(summary->before->time).text);
		heap_growth__json(&json, "growth_count", summary->growth.count);
		heap_growth__json(&json, "growth_bytes", summary->growth.bytes);
		heap_growth__json(&json, "growth_all_bytes", summary->growth.all_bytes);
	}
	json__begin_array(&json, "warnings");
	vec_for_each(warning, &summary->warnings)
		json__string(&json, NULL, *warning);
	json__end_array(&json);
	json__end_line(&json);
}

static void print_holders(FILE *out, const struct heap_summary *summary)
{
	const struct heap_holders *holders =
		summary->compares_holders ? &summary->growing : &summary->largest;

	vec_for_each(holder, &holders->all) {
		struct json json = begin_line(out, holder->event);

		if (summary->before)
			heap_growth__json(&json, "growth_bytes",
					  summary->compares_holders ? holder->growth_bytes
								    : GROWTH_UNKNOWN);
		json__end_line(&json);
	}
}

static void print_type(FILE *out, const struct heap_summary *summary,
		       const struct heap_type_row *row)
{
	const struct event *heap = summary->look->heap;
	struct event event = event__make(EVENT_HEAP_TYPE, heap->time, heap->process);
	struct json json;

	event.heap_type = row->now;
	json = begin_line(out, &event);
	if (summary->before) {
		heap_growth__json(&json, "growth_count", row->growth.count);
		heap_growth__json(&json, "growth_bytes", row->growth.bytes);
		heap_growth__json(&json, "growth_all_count", row->growth.all_count);
		heap_growth__json(&json, "growth_all_bytes", row->growth.all_bytes);
	}
	json__end_line(&json);
}

/* Those that changed come first. */
static void print_types(FILE *out, const struct heap_printout *printout)
{
	const struct heap_summary *summary = printout->summary;
	size_t count = 0;

	vec_for_each(row, &summary->changed_types)
		if (heap_printout__has_type(printout, row->now.type) && count++ < printout->top)
			print_type(out, summary, row);
	vec_for_each(row, &summary->types)
		if (!heap_type_row__has_changed(row) &&
		    heap_printout__has_type(printout, row->now.type) && count++ < printout->top)
			print_type(out, summary, row);
}

void heap_json__print(FILE *out, const struct heap_printout *printout)
{
	const struct heap_look *look = printout->summary->look;
	struct event memory = event__make(EVENT_MEMORY, look->time, look->heap->process);

	print_totals(out, printout->summary);
	print_holders(out, printout->summary);
	print_types(out, printout);
	vec_for_each(event, &look->generations)
		event_json__print(out, *event);
	vec_for_each(event, &look->pins)
		event_json__print(out, *event);
	vec_for_each(event, &look->assemblies)
		event_json__print(out, *event);
	for (size_t i = 0; printout->with_nodes && i < look->nodes.count; i++)
		event_json__print(out, look->nodes.items[i]);
	memory.memory = printout->now->memory;
	if (printout->now->has_memory)
		event_json__print(out, &memory);
}
