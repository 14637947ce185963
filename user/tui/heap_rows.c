#include "user/tui/heap_rows.h"

#include <string.h>

#include "user/analyze/heap_summary.h"
#include "user/tui/format.h"

/* Few, so that the largest types are still on the screen below them. */
#define HOLDERS_SHOWN 5
#define TYPES_SHOWN 200

static void add_warning(struct heap_rows *rows, const char *text)
{
	char *longer = rows->warning ? xasprintf("%s %s", rows->warning, text) : xstrdup(text);

	free(rows->warning);
	rows->warning = longer;
}

/* One that is both among the largest and growing gets one row. */
static void add_holder(struct heap_rows *rows, const struct event *event, int64_t growth_bytes)
{
	const struct heap_holder_event *holder = &event->heap_holder;
	uint64_t key = hash_bytes(HASH_SEED, holder->path, strlen(holder->path));

	vec_for_each(row, &rows->all)
		if (row->key == key)
			return;
	vec__push(&rows->all,
		  (struct heap_row){ key, true, xstrdup(holder->text), holder->retained_bytes,
				     holder->count, growth_bytes });
}

static void add_types(struct heap_rows *rows, const struct heap_summary *summary)
{
	size_t rank = 0;

	vec_for_each(type, &summary->types) {
		const char *name = type->now.type;

		if (type->count > 0 && (rank++ < TYPES_SHOWN || type->growth_bytes > 0))
			vec__push(&rows->all,
				  (struct heap_row){ hash_bytes(HASH_SEED, name, strlen(name)),
						     false, xstrdup(name), type->bytes, type->count,
						     type->growth_bytes });
	}
}

static char *make_headline(const struct heap_summary *summary)
{
	char *size = heap_summary__headline(summary), *growth = NULL, *text;
	struct short_text time = format__clock(summary->look->time);

	if (summary->before) {
		growth = heap_summary__growth_headline(summary);
		text = xasprintf("At %s: %s. Since %s: %s.", time.text, size,
				 format__clock(summary->before->time).text, growth);
	} else {
		text = xasprintf("At %s: %s.", time.text, size);
	}
	free(growth);
	free(size);
	return text;
}

void heap_rows__update(struct heap_rows *rows, const struct heap_history *history)
{
	const struct heap_snapshot *now = heap_history__last(history);
	const struct heap_snapshot *before = heap_history__earlier(history);
	struct heap_summary summary;

	heap_rows__free(rows);
	if (history->failure)
		rows->warning = xasprintf("The last look failed: %s.", history->failure);
	if (!now)
		return;
	summary = heap_summary__make(&now->look, before ? &before->look : NULL, HOLDERS_SHOWN);
	rows->headline = make_headline(&summary);
	vec_for_each(warning, &summary.warnings)
		add_warning(rows, *warning);
	vec_for_each(holder, &summary.growing.all)
		add_holder(rows, holder->event, holder->growth_bytes);
	vec_for_each(holder, &summary.largest.all)
		add_holder(rows, holder->event, GROWTH_UNKNOWN);
	add_types(rows, &summary);
	heap_summary__free(&summary);
}

struct heap_rows heap_rows__copy(const struct heap_rows *rows)
{
	struct heap_rows copy = { xstrdup(rows->headline), xstrdup(rows->warning) };

	vec_for_each(row, &rows->all) {
		vec__push(&copy.all, *row);
		copy.all.items[copy.all.count - 1].text = xstrdup(row->text);
	}
	return copy;
}

void heap_rows__free(struct heap_rows *rows)
{
	vec_for_each(row, &rows->all)
		free(row->text);
	vec__free(&rows->all);
	free(rows->headline);
	free(rows->warning);
	rows->headline = rows->warning = NULL;
}
