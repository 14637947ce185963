#include "user/analyze/totals.h"

#include "base/text.h"
#include "user/model/event_json.h"

/* Beyond this many sites only types are kept apart, and beyond that many more, nothing is. */
#define THROW_SITE_LIMIT 10000
#define THROW_TYPE_LIMIT 5000
#define THROW_LINE_LIMIT 32 /* for a site */

struct throw_entry {
	struct tally_entry entry;
	int64_t rethrows;
	const struct stack *stack;
	throw_lines lines; /* with references */
};

static void release_throws(struct tally_entry *entry)
{
	struct throw_entry *throws = container_of(entry, struct throw_entry, entry);

	stack__unref(throws->stack);
	vec_for_each(line, &throws->lines)
		location__unref(line->location);
	vec__free(&throws->lines);
}

void totals__init(struct totals *totals)
{
	*totals = (struct totals){
		.counters = counters__unknown(),
		.throws.layout = { THROW_SITE_LIMIT + THROW_TYPE_LIMIT, TALLY_FOLD_NEW_KEYS,
				   .entry_size = sizeof(struct throw_entry),
				   .release = release_throws },
	};
	totals->counters.interval_ns = 0;
}

void totals__free(struct totals *totals)
{
	tally__free(&totals->throws);
}

static struct throw_entry *add_throws(struct totals *totals, const char *type, const char *site,
				      int64_t count)
{
	struct tally_key key = { .name = type, .detail = site };
	struct throw_entry *entry;

	if (totals->throws.entries.count >= THROW_SITE_LIMIT && !tally__find(&totals->throws, key))
		key.detail = NULL;
	entry = tally__add(&totals->throws, key, count);
	if (!text__equal(entry->entry.key.name, type) ||
	    !text__equal(entry->entry.key.detail, site))
		total__add(&totals->merged_throw_count, count);
	return entry;
}

static int most_frequent_line_first(const void *left, const void *right)
{
	const struct throw_line *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->location->line, b->location->line);
}

static void add_line(throw_lines *lines, const struct location *location,
		     const struct throws_event *throws)
{
	size_t at = 0;

	while (at < lines->count && !location__same_line(lines->items[at].location, location))
		at++;
	if (at == THROW_LINE_LIMIT)
		return;
	if (at == lines->count)
		vec__push(lines, (struct throw_line){ location__ref(location) });
	total__add(&lines->items[at].count, throws->count);
	total__add(&lines->items[at].rethrows, throws->rethrows);
	vec__sort(lines, most_frequent_line_first);
}

void totals__handle(struct totals *totals, const struct event *event)
{
	struct throw_entry *entry;

	if (event->kind == EVENT_COUNTERS) {
		counters__add_peaks(&totals->counters, &event->counters);
	} else if (event->kind == EVENT_THROWS) {
		entry = add_throws(totals, event->throws.type, event->throws.site,
				   event->throws.count);
		total__add(&entry->rethrows, event->throws.rethrows);
		total__add(&totals->rethrow_count, event->throws.rethrows);
		if (entry->entry.key.detail && event->stack && stack__location(event->stack, 0))
			add_line(&entry->lines, stack__location(event->stack, 0), &event->throws);
	} else if (event->kind == EVENT_EXCEPTION && event->stack) {
		entry = add_throws(totals, event->exception.type, event->exception.site, 0);
		entry->stack = entry->stack ?: stack__ref(event->stack);
	}
}

static int compare_names(const void *a, const void *b)
{
	const struct throw_total *x = a, *y = b;

	return strcmp(x->type ?: "", y->type ?: "") ?: strcmp(x->site ?: "", y->site ?: "");
}

static int compare_counts(const void *a, const void *b)
{
	const struct throw_total *x = a, *y = b;

	return COMPARE(y->count, x->count) ?: compare_names(a, b);
}

static void merge_sites(throw_totals *all)
{
	size_t count = 0;

	vec__sort(all, compare_names);
	vec_for_each(total, all) {
		struct throw_total *last = count ? &all->items[count - 1] : NULL;

		if (last && text__equal(last->type, total->type)) {
			total__add(&last->count, total->count);
			total__add(&last->rethrows, total->rethrows);
		} else {
			all->items[count++] = (struct throw_total){ total->type, NULL, total->count,
								    total->rethrows };
		}
	}
	all->count = count;
}

throw_totals totals__throws(const struct totals *totals, bool by_site)
{
	throw_totals all = { 0 };

	tally_for_each(struct throw_entry, at, &totals->throws)
		if (at->entry.weight)
			vec__push(&all,
				  (struct throw_total){ at->entry.key.name, at->entry.key.detail,
							at->entry.weight, at->rethrows, at->stack,
							at->lines });
	if (!by_site)
		merge_sites(&all);
	vec__sort(&all, compare_counts);
	return all;
}

static void write_lines(const throw_lines *lines, struct json *json)
{
	json__begin_array(json, "lines");
	vec_for_each(line, lines) {
		json__begin_object(json, NULL);
		event_json__location(json, "location", line->location);
		json__int(json, "count", line->count);
		json__int(json, "rethrows", line->rethrows);
		json__end_object(json);
	}
	json__end_array(json);
}

static void write_exceptions(const struct totals *totals, struct json *json)
{
	throw_totals types = totals__throws(totals, false), sites = totals__throws(totals, true);

	event_json__count(json, "failure_count",
			  totals->counters.exception_count - totals->rethrow_count);
	json__int(json, "merged_count", totals->merged_throw_count);
	json__begin_object(json, "exceptions_by_type");
	vec_for_each(total, &types)
		json__int(json, total->type ?: "[unknown]", total->count);
	json__end_object(json);

	json__begin_array(json, "exceptions_by_site");
	vec_for_each(total, &sites) {
		json__begin_object(json, NULL);
		json__string(json, "type", total->type);
		json__string(json, "site", total->site);
		json__int(json, "count", total->count);
		json__int(json, "rethrows", total->rethrows);
		if (total->lines.count)
			write_lines(&total->lines, json);
		json__end_object(json);
	}
	json__end_array(json);
	vec__free(&types);
	vec__free(&sites);
}

static void write_counter(const struct field *field, const struct event *sum, struct json *json)
{
	struct field renamed = *field;
	char name[64];

	snprintf(name, sizeof(name), "%s%s", field->aggregation == AGGREGATE_LEVEL ? "peak_" : "",
		 field->name);
	renamed.name = name;
	event_json__field(json, &renamed, sum);
}

void totals__write_json(const struct totals *totals, uint32_t subjects, struct json *json)
{
	uint32_t counted = subjects & SUBJECT_USAGE ? UINT32_MAX : subjects;
	struct event sum = { .counters = totals->counters };

	for (int i = 0; i <= OLDEST_GENERATION; i++)
		sum.counters.gc_count[i] = counters__gcs_of(&totals->counters, i);
	event_json__ms(json, "traced_ms", sum.counters.interval_ns);
	if (counted & SUBJECT_GC)
		event_json__count(json, "gc_count", counters__gcs(&totals->counters));
	counters_for_each(field)
		if (field->subjects & counted)
			write_counter(field, &sum, json);
	if (subjects & SUBJECT_EXCEPTIONS)
		write_exceptions(totals, json);
}
