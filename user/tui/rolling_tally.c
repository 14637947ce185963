#include "user/tui/rolling_tally.h"

#include "user/tui/history.h"

#define RATE_INTERVALS (RATE_WINDOW_NS / NS_PER_SEC)

void rolling_sum__add(struct rolling_sum *sum, int64_t amount)
{
	sum->total += (double)MAX(amount, 0);
	sum->recent[0] += (double)MAX(amount, 0);
}

static double sum_between(const struct rolling_sum *sum, size_t first, size_t last)
{
	double total = 0;

	for (size_t i = first; i <= last; i++)
		total += sum->recent[i];
	return total;
}

double rolling_sum__recent(const struct rolling_sum *sum)
{
	return sum_between(sum, 0, ROLLING_INTERVALS);
}

void rolling_sum__close_interval(struct rolling_sum *sum)
{
	memmove(sum->recent + 1, sum->recent, ROLLING_INTERVALS * sizeof(*sum->recent));
	sum->recent[0] = 0;
}

static void release_entry(struct tally_entry *base)
{
	struct rolling_entry *entry = container_of(base, struct rolling_entry, base);

	stack__unref(entry->last_stack);
	free(entry->last_text);
}

struct rolling_tally rolling_tally__make(void)
{
	static const struct rolling_entry blank = { .largest = UNKNOWN, .last_tid = UNKNOWN };

	return (struct rolling_tally){ .tally.layout = { ROLLING_LIMIT, TALLY_FOLD_NEW_KEYS,
							 ROLLING_OTHERS, sizeof(blank), &blank,
							 release_entry } };
}

struct rolling_entry *rolling_tally__entry(struct rolling_tally *rolling, struct tally_key key)
{
	size_t count = rolling->tally.entries.count;
	struct rolling_entry *entry = tally__add(&rolling->tally, key, 0);

	rolling->has_new_entry |= rolling->tally.entries.count > count;
	return entry;
}

void rolling_entry__set_stack(struct rolling_entry *entry, const struct stack *stack)
{
	if (!stack__ref(stack))
		return;
	stack__unref(entry->last_stack);
	entry->last_stack = stack;
}

void rolling_tally__close_interval(struct rolling_tally *rolling, int64_t interval_ns)
{
	rolling->seconds.recent[0] = (double)interval_ns / NS_PER_SEC;
	rolling_sum__close_interval(&rolling->seconds);
	rolling->rate_intervals = MIN(rolling->rate_intervals + 1, RATE_INTERVALS);
	/* Rates never reach back before an entry was made: its probe may have been off then. */
	if (rolling->has_new_entry)
		rolling->rate_intervals = 1;
	rolling->has_new_entry = false;
	for (size_t i = rolling->tally.entries.count; i--;) {
		struct rolling_entry *entry =
			container_of(rolling->tally.entries.items[i], struct rolling_entry, base);

		rolling_sum__close_interval(&entry->count);
		rolling_sum__close_interval(&entry->amount);
		rolling_sum__close_interval(&entry->blamed);

		if (rolling->forgets &&
		    rolling_sum__recent(&entry->count) + rolling_sum__recent(&entry->amount) == 0)
			tally__remove(&rolling->tally, &entry->base);
	}
}

double rolling_tally__rate(const struct rolling_tally *rolling, const struct rolling_sum *sum)
{
	double seconds = sum_between(&rolling->seconds, 1, rolling->rate_intervals);

	return seconds > 0 ? sum_between(sum, 1, rolling->rate_intervals) / seconds : UNKNOWN;
}

struct rolling_tally rolling_tally__copy(const struct rolling_tally *rolling)
{
	struct rolling_tally copy = *rolling;

	copy.tally = (struct tally){ rolling->tally.layout };
	copy.tally.layout.limit = SIZE_MAX; /* the original may be past its limit, by the others */
	rolling_tally_for_each(from, rolling) {
		struct rolling_entry *to = tally__add(&copy.tally, from->base.key, 0);
		struct tally_entry own = to->base;

		*to = *from;
		to->base = own;
		to->last_text = xstrdup(from->last_text);
		stack__ref(to->last_stack);
	}
	return copy;
}

void rolling_tally__free(struct rolling_tally *rolling)
{
	tally__free(&rolling->tally);
}
