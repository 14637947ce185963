#include "user/analyze/traffic_table.h"

#include "base/clock.h"
#include "base/text.h"

#define PROCESS_LIMIT 8192

struct watched_span {
	struct tally_entry entry;
	int64_t start;
};

static void release_row(struct tally_entry *entry)
{
	event__free(((struct traffic_row *)entry)->sum);
}

struct traffic_table traffic_table__make(enum event_kind kind, size_t limit)
{
	const struct tally_layout layout = { limit, TALLY_FOLD_NEW_KEYS,
					     .entry_size = sizeof(struct traffic_row),
					     .release = release_row };

	return (struct traffic_table){
		kind, .rows.layout = layout,
		.watched.layout = { PROCESS_LIMIT, .entry_size = sizeof(struct watched_span) }
	};
}

static struct tally_key key_of(const struct event *event)
{
	if (event->kind == EVENT_ROUTE)
		return route_event__key(&event->route, event->process);
	return (struct tally_key){ event->process, .name = event->peer.address,
				   .id = event->peer.port };
}

/* Other than sums, levels and peaks, the latest that is known holds. */
static void add_fields(struct event *sum, const struct event *next)
{
	schema_for_each(field, event__schema(sum->kind)) {
		if (field->type == FIELD_TEXT) {
			const char *text = *field__text(field, next);

			if (text && !text__equal(text, *field__text(field, sum)))
				process__set_text(field__text(field, sum), text);
		} else if (field__is_number(field)) {
			int64_t *total = field__number(field, sum);
			int64_t value = *field__number(field, next);

			if (field->aggregation)
				*total = aggregate(field->aggregation, *total, value);
			else if (value != UNKNOWN)
				*total = value;
		}
	}
}

static void add(struct traffic_table *table, const struct event *event)
{
	struct traffic_row *row = tally__add(&table->rows, key_of(event), 0);

	if (!row->entry.key.process) {
		tally__remove(&table->rows, &row->entry);
		table->left_out++;
		return;
	}
	histogram__add_encoded(&row->latencies, traffic__latency(event)->histogram);
	if (row->sum)
		add_fields(row->sum, event);
	else
		row->sum = event__clone(event);
}

static void add_interval(struct traffic_table *table, const struct event *event)
{
	struct watched_span *span = tally__add(
		&table->watched, (struct tally_key){ event->process }, event->counters.interval_ns);

	span->start = span->start ?: event->time;
}

void traffic_table__handle(struct traffic_table *table, const struct event *event)
{
	const struct await_event *await = &event->await;

	if (event->kind == table->kind && event->process)
		add(table, event);
	else if (event->kind == EVENT_COUNTERS && event->process)
		add_interval(table, event);
	else if (table->kind == EVENT_PEER && event->kind == EVENT_AWAIT && await->method &&
		 await->wait.peer_address)
		tally__add(&table->awaited,
			   (struct tally_key){ event->process, .name = await->wait.peer_address,
					       .detail = await->method,
					       .id = await->wait.peer_port },
			   await->count);
}

static void name_method(const struct traffic_table *table, struct traffic_row *row)
{
	const struct tally_key *peer = &row->entry.key;

	tally_for_each(struct tally_entry, entry, &table->awaited) {
		if (entry->key.process == peer->process && entry->key.id == peer->id &&
		    text__equal(entry->key.name, peer->name)) {
			process__set_text(&row->sum->peer.method, entry->key.detail);
			return;
		}
	}
}

/* A failure has no latency, and counts for a second so that it is not listed last. */
static int64_t time_spent(const struct event *sum)
{
	const struct peer_event *peer = &sum->peer;
	int64_t ns;

	if (sum->kind == EVENT_ROUTE)
		return MAX(sum->route.latency.total_ns, 0);
	ns = peer_event__time_spent(peer);
	total__add(&ns, MIN(peer->failed_connects, INT32_MAX) * NS_PER_SEC);
	total__add(&ns, MIN(peer->dropped, INT32_MAX) * NS_PER_SEC);
	return ns;
}

/* Idle seconds send no event, but belong to the whole. */
static void stretch(struct traffic_table *table, struct event *sum)
{
	struct watched_span *span =
		tally__add(&table->watched, (struct tally_key){ sum->process }, 0);

	if (!span->start)
		return;
	sum->time = span->start;
	*(sum->kind == EVENT_PEER ? &sum->peer.interval_ns : &sum->route.interval_ns) =
		span->entry.weight;
}

void traffic_table__settle(struct traffic_table *table)
{
	tally__sort(&table->awaited);
	tally_for_each(struct traffic_row, row, &table->rows) {
		/* The sum owns its text, and so takes over the new one. */
		free((char *)traffic__latency(row->sum)->histogram);
		traffic__settle(row->sum, &row->latencies);
		stretch(table, row->sum);
		row->entry.weight = time_spent(row->sum);
		if (table->kind == EVENT_PEER)
			name_method(table, row);
	}
	tally__sort(&table->rows);
}

void traffic_table__free(struct traffic_table *table)
{
	tally__free(&table->rows);
	tally__free(&table->watched);
	tally__free(&table->awaited);
	table->left_out = 0;
}
