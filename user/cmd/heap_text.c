#include "base/text.h"
#include "user/analyze/profile.h"
#include "user/cmd/heap_print.h"
#include "user/cmd/memory_table.h"

#define VIA_DIVISOR 10

/* Of the tables that matter less: pins, assemblies, and sizes where growth leads. */
static size_t fewer(size_t top)
{
	return (top + 1) / 2;
}

static void end_line(FILE *out, const char *text)
{
	text__print(out, text);
	fputc('\n', out);
}

static void print_rest(FILE *out, size_t count, size_t limit)
{
	if (count > limit)
		fprintf(out, "%10s (%s more)\n", "", units__count((int64_t)(count - limit)).text);
}

static void print_headline(FILE *out, const struct heap_summary *summary)
{
	const struct event *heap = summary->look->heap;
	char label[PROFILE_LABEL_SIZE], *text = heap_summary__headline(summary);

	text__print(out, profile__process_label(label, heap->process));
	fprintf(out, " at %s: %s\n", units__time_of_day(heap->time).text, text);
	free(text);
	if (summary->before) {
		const struct event *before = summary->before->heap;

		text = heap_summary__growth_headline(summary);
		if (before->process == heap->process) {
			fprintf(out, "Growth in %s: %s\n",
				units__duration(heap->time - before->time).text, text);
		} else {
			fputs("Growth since ", out);
			text__print(out, profile__process_label(label, before->process));
			fprintf(out, " at %s: %s\n", units__rfc3339(before->time).text, text);
		}
		free(text);
	}
	vec_for_each(warning, &summary->warnings) {
		fputs("WARNING: ", out);
		end_line(out, *warning);
	}
}

static void print_holder_heading(FILE *out, const struct heap_summary *summary, const char *columns)
{
	const char *only_type = summary->look->heap->heap.only_type;

	fprintf(out, "\n%s  HOLDER%s", columns, only_type ? " OF " : "");
	end_line(out, only_type);
}

/* The way to a shared holder is long, and is worth its line only for a large part of @whole. */
static void print_holder(FILE *out, const struct heap_holder_event *holder, int indent,
			 int64_t part, int64_t whole)
{
	end_line(out, holder->text);
	if (holder->via && !text__starts_with(holder->text, holder->via) &&
	    part > whole / VIA_DIVISOR) {
		fprintf(out, "%*sone way to it: ", indent + 2, "");
		end_line(out, holder->via);
	}
}

static void print_growing_holders(FILE *out, const struct heap_summary *summary)
{
	if (!summary->compares_holders)
		return;
	if (!summary->growing.all.count) {
		fputs("\nNo holder grew.\n", out);
		return;
	}
	print_holder_heading(out, summary, "    GROWTH   RETAINED");
	vec_for_each(holder, &summary->growing.all) {
		int indent =
			fprintf(out, "%10s %10s  ", heap_growth__bytes(holder->growth_bytes).text,
				units__bytes(holder->event->heap_holder.retained_bytes).text);

		print_holder(out, &holder->event->heap_holder, indent, holder->growth_bytes,
			     summary->growing.all.items[0].growth_bytes);
	}
}

static void print_largest_holders(FILE *out, const struct heap_summary *summary, size_t limit)
{
	int64_t whole = MAX(summary->look->heap->heap.bytes, 1);

	for (size_t i = 0; i < MIN(summary->largest.all.count, limit); i++) {
		const struct heap_holder_event *holder =
			&summary->largest.all.items[i].event->heap_holder;
		int indent;

		if (!i)
			print_holder_heading(out, summary, "  RETAINED  SHARE");
		indent = fprintf(out, "%10s %5.1f%%  ", units__bytes(holder->retained_bytes).text,
				 100.0 * (double)holder->retained_bytes / (double)whole);
		print_holder(out, holder, indent, holder->retained_bytes, whole);
	}
}

static void print_growing_types(FILE *out, const struct heap_printout *printout)
{
	const struct heap_summary *summary = printout->summary;
	size_t count = 0;

	vec_for_each(row, &summary->changed_types) {
		if (row->growth_bytes <= 0 || !heap_printout__has_type(printout, row->now.type) ||
		    count++ >= printout->top)
			continue;
		if (count == 1)
			fprintf(out, "\n%10s %12s %10s %12s  TYPE%s\n", "GROWTH", "OBJECTS", "NOW",
				"OBJECTS", summary->growth_has_garbage ? ", GARBAGE INCLUDED" : "");
		fprintf(out, "%10s %12s %10s %12s  ", heap_growth__bytes(row->growth_bytes).text,
			heap_growth__count(row->growth_count).text,
			units__bytes(summary->growth_has_garbage ? row->now.all_bytes : row->bytes)
				.text,
			units__count(summary->growth_has_garbage ? row->now.all_count : row->count)
				.text);
		end_line(out, row->now.type);
	}
	print_rest(out, count, printout->top);
	if (!count)
		fputs("\nNo type grew.\n", out);
}

static void print_types(FILE *out, const struct heap_printout *printout, size_t limit)
{
	const struct heap_summary *summary = printout->summary;
	size_t count = 0;

	vec_for_each(row, &summary->types) {
		/* A type that was asked for is worth a line even if it is all garbage. */
		if ((printout->only_type ? row->now.all_count : row->count) <= 0 ||
		    !heap_printout__has_type(printout, row->now.type) || count++ >= limit)
			continue;
		if (count == 1 && summary->is_census)
			fprintf(out, "\n%10s %12s  TYPE, GARBAGE INCLUDED\n", "SIZE", "OBJECTS");
		else if (count == 1)
			fprintf(out, "\n%10s %12s %10s  TYPE\n", "REACHABLE", "OBJECTS", "GARBAGE");
		fprintf(out, "%10s %12s ", units__bytes(row->bytes).text,
			units__count(row->count).text);
		if (!summary->is_census)
			fprintf(out, "%10s ",
				units__bytes(row->now.all_bytes - MAX(row->bytes, 0)).text);
		fputc(' ', out);
		end_line(out, row->now.type);
	}
	print_rest(out, count, limit);
}

static void print_generations(FILE *out, const struct heap_look *look)
{
	if (look->generations.count)
		fprintf(out, "\n%10s %10s %10s  GENERATION\n", "REACHABLE", "GARBAGE", "FREE");
	vec_for_each(event, &look->generations) {
		const struct heap_generation_event *part = &(*event)->heap_generation;
		bool is_census = part->reachable_bytes < 0;

		fprintf(out, "%10s %10s %10s  %s", units__bytes(part->reachable_bytes).text,
			units__bytes(is_census ? UNKNOWN : part->bytes - part->reachable_bytes)
				.text,
			units__bytes(part->free_bytes).text,
			enum__name(heap_generation_names, part->generation) ?: "unknown");
		if (is_census)
			fprintf(out, " (%s of objects)", units__bytes(part->bytes).text);
		fputc('\n', out);
	}
}

typedef VEC(const struct event *) event_list;

static event_list sorted(struct event *const *events, size_t count,
			 int (*compare)(const void *, const void *))
{
	event_list list = {};

	for (size_t i = 0; i < count; i++)
		vec__push(&list, events[i]);
	vec__sort(&list, compare);
	return list;
}

static int most_free_space_first(const void *left, const void *right)
{
	const struct heap_pin_event *a = &(*(struct event *const *)left)->heap_pin;
	const struct heap_pin_event *b = &(*(struct event *const *)right)->heap_pin;

	return COMPARE(b->free_bytes, a->free_bytes) ?: COMPARE(b->bytes, a->bytes);
}

static void print_pins(FILE *out, const struct heap_look *look, size_t limit)
{
	event_list pins = sorted(look->pins.items, look->pins.count, most_free_space_first);

	if (pins.count)
		fprintf(out, "\n%10s %12s %10s  %-6s  PINNED TYPE\n", "KEEPS FREE", "OBJECTS",
			"SIZE", "IN");
	for (size_t i = 0; i < MIN(pins.count, limit); i++) {
		const struct heap_pin_event *pin = &pins.items[i]->heap_pin;

		fprintf(out, "%10s %12s %10s  %-6s  ", units__bytes(pin->free_bytes).text,
			units__count(pin->count).text, units__bytes(pin->bytes).text,
			enum__name(heap_generation_names, pin->generation) ?: "-");
		end_line(out, pin->type);
	}
	print_rest(out, pins.count, limit);
	vec__free(&pins);
}

static int most_copies_first(const void *left, const void *right)
{
	const struct heap_assembly_event *a = &(*(struct event *const *)left)->heap_assembly;
	const struct heap_assembly_event *b = &(*(struct event *const *)right)->heap_assembly;

	return COMPARE(b->count, a->count) ?: strcmp(a->name ?: "", b->name ?: "");
}

/* The names of those loaded once say nothing of a leak. */
static void print_repeated_assemblies(FILE *out, const struct heap_look *look, size_t limit)
{
	event_list all = sorted(look->assemblies.items, look->assemblies.count, most_copies_first);
	size_t count = 0;

	vec_for_each(event, &all) {
		const struct heap_assembly_event *assembly = &(*event)->heap_assembly;

		if (assembly->count <= 1 || count++ >= limit)
			continue;
		fprintf(out, "%10s x ", units__count(assembly->count).text);
		end_line(out, assembly->name ?: "(made with Reflection.Emit)");
	}
	print_rest(out, count, limit);
	vec__free(&all);
}

static void print_figure(FILE *out, const char *name, int64_t now, int64_t before)
{
	fprintf(out, "%s: %s", name, now < 0 ? "unknown" : units__count(now).text);
	if (now >= 0 && before >= 0 && now != before)
		fprintf(out, " (%s)", heap_growth__count(now - before).text);
	fputc('\n', out);
}

static void print_background(FILE *out, const struct heap_printout *printout)
{
	const struct heap_snapshot *now = printout->now, *before = printout->before;
	const struct heap_event *heap = &now->look.heap->heap;
	const struct heap_event *earlier = before ? &before->look.heap->heap : heap;

	print_generations(out, &now->look);
	print_pins(out, &now->look, fewer(printout->top));
	fputc('\n', out);
	print_figure(out, "Waiting for a finalizer", heap->finalizer_queue,
		     earlier->finalizer_queue);
	print_figure(out, "Assemblies", heap->assemblies, earlier->assemblies);
	print_repeated_assemblies(out, &now->look, fewer(printout->top));
	if (!now->has_memory)
		return;
	fputc('\n', out);
	memory_table__print(out, &now->memory,
			    before && before->has_memory ? &before->memory : NULL);
}

void heap_text__print(FILE *out, const struct heap_printout *printout)
{
	const struct heap_summary *summary = printout->summary;
	size_t limit = summary->before ? fewer(printout->top) : printout->top;

	print_headline(out, summary);
	if (summary->before) {
		print_growing_holders(out, summary);
		print_growing_types(out, printout);
	}
	print_largest_holders(out, summary, limit);
	print_types(out, printout, limit);
	if (!printout->only_type)
		print_background(out, printout);
}
