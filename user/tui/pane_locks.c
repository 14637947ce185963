/* The locks that threads wait for now, and waits that have ended, by the method that waited. */
#include "user/tui/pane.h"

#define QUEUES_SHOWN 3

enum {
	WAIT_RATE,
	RATE,
	WAIT,
	COUNT,
	LONGEST,
	OWNER,
	SITE,
	LOCK_COLUMNS
};

static const struct column columns[LOCK_COLUMNS] = {
	[WAIT_RATE] = { "WAIT/s", UNIT_DURATION, 5, 0, "time waited each second, by all threads" },
	[RATE] = { "LOCKS/s", UNIT_RATE, 5, 2, "contended waits a second" },
	[WAIT] = { "WAIT", UNIT_DURATION, 5, 1, "time waited since top started" },
	[COUNT] = { "COUNT", UNIT_COUNT, 5, 3, "waits since then" },
	[LONGEST] = { "LONGEST", UNIT_DURATION, 5, 1, "the longest of them" },
	[OWNER] = { "OWNER", UNIT_ID, 5, 2, "the thread that held it last time", COLUMN_OPTIONAL },
	[SITE] = { "SITE", UNIT_TEXT, 30, 0, "the method that waited", COLUMN_NAME },
};

static void draw_queue(struct pen *pen, const struct lock_queue *queue)
{
	char *lock = blocked_event__lock(&queue->first->blocked);
	char *owner = blocked_event__owner(&queue->first->blocked);

	if (queue->deadlocked)
		pen__write(pen, STYLE_ALARM, "Deadlock: ");
	pen__printf(pen, STYLE_PLAIN, "%zu waiting for %s, held by %s", queue->waiters, lock,
		    owner);
	pen__next_line(pen);
	free(lock);
	free(owner);
}

static void lead(struct pen *pen, const struct watched *watched)
{
	lock_queues queues = blocked_threads__queues(&watched->blocked);

	for (size_t i = 0; i < MIN(queues.count, QUEUES_SHOWN); i++)
		draw_queue(pen, &queues.items[i]);
	if (queues.count > QUEUES_SHOWN) {
		pen__printf(pen, STYLE_DIM, "and for %zu more; the Threads pane has each wait",
			    queues.count - QUEUES_SHOWN);
		pen__next_line(pen);
	}
	vec__free(&queues);
}

static void fill(struct table *table, const struct watched *watched)
{
	const struct rolling_tally *rolling = &watched->tallies[TALLY_LOCKS];

	rolling_tally_for_each(entry, rolling) {
		struct cell *cells = table__add_row(table, entry->base.hash, entry)->cells;

		cells[WAIT_RATE].number = rolling_tally__rate(rolling, &entry->amount);
		cells[WAIT_RATE].style = pane__style_from(
			cells[WAIT_RATE].number, thresholds_default.lock_share * NS_PER_MS);
		cells[RATE].number = rolling_tally__rate(rolling, &entry->count);
		cells[WAIT].number = entry->amount.total;
		cells[COUNT].number = entry->count.total;
		cells[LONGEST].number = (double)entry->largest;
		cells[OWNER].number = (double)entry->last_tid;
		cells[SITE] = pane__site_cell(entry->base.key.detail ?: entry->base.key.name);
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched UNUSED,
				   const struct row *row)
{
	const struct rolling_entry *entry = row->item;

	if (!entry->last_stack)
		pane__draw_field(pen, "site", "not known: no stack was taken for these waits");
	return entry->last_stack;
}

const struct pane locks_pane = {
	.title = "Locks",
	.about = "Monitor waits that ended. Stacks are taken only while this pane is open.",
	.when_empty = "No wait for a Monitor has ended yet. The Threads pane shows all waits.",
	.subject = SUBJECT_LOCKS,
	.extra = { SUBJECT_THREADS, SUBJECT_LOCKS },
	.layout = { columns, LOCK_COLUMNS, WAIT_RATE, WAIT },
	.lead = lead,
	.fill = fill,
	.explain = explain,
};
