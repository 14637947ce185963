#include "user/tui/ledger.h"

#include "user/tui/history.h"

#define RATE_INTERVALS (RATE_WINDOW_NS / NS_PER_SEC)
#define OTHERS_KEY 0

void sum__add(struct sum *sum, int64_t amount)
{
	sum->total += (double)MAX(amount, 0);
	sum->recent[0] += (double)MAX(amount, 0);
}

static double sum_between(const struct sum *sum, size_t first, size_t last)
{
	double total = 0;

	for (size_t i = first; i <= last; i++)
		total += sum->recent[i];
	return total;
}

double sum__recent(const struct sum *sum)
{
	return sum_between(sum, 0, LEDGER_INTERVALS);
}

void sum__close_interval(struct sum *sum)
{
	memmove(sum->recent + 1, sum->recent, LEDGER_INTERVALS * sizeof(*sum->recent));
	sum->recent[0] = 0;
}

static struct ledger_entry *find(const struct ledger *ledger, uint64_t key)
{
	struct ledger_entry *entry;

	HASH_FIND(hh, ledger->entries, &key, sizeof(key), entry);
	return entry;
}

static struct ledger_entry *add_copy(struct ledger *ledger, const struct ledger_entry *model)
{
	struct ledger_entry *entry = xcalloc(1, sizeof(*entry));

	*entry = *model;
	entry->name = xstrdup(model->name);
	entry->detail = xstrdup(model->detail);
	entry->last_text = xstrdup(model->last_text);
	stack__ref(entry->last_stack);
	HASH_ADD(hh, ledger->entries, key, sizeof(entry->key), entry);
	return entry;
}

static struct ledger_entry *find_or_add(struct ledger *ledger, uint64_t key, const char *name,
					const char *detail)
{
	struct ledger_entry *entry = find(ledger, key);

	if (!entry && HASH_COUNT(ledger->entries) >= LEDGER_LIMIT) {
		key = OTHERS_KEY;
		name = LEDGER_OTHERS;
		detail = NULL;
		entry = find(ledger, key);
	}
	if (entry)
		return entry;
	ledger->has_new_entry = true;
	return add_copy(ledger, &(struct ledger_entry){ .key = key,
							.name = (char *)name,
							.detail = (char *)detail,
							.largest = UNKNOWN,
							.last_tid = UNKNOWN });
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text ?: "", strlen(text ?: "") + 1);
}

struct ledger_entry *ledger__entry(struct ledger *ledger, const char *name, const char *detail)
{
	return find_or_add(ledger, hash_text(hash_text(HASH_SEED, name), detail), name, detail);
}

struct ledger_entry *ledger__frame_entry(struct ledger *ledger, const struct frame *frame)
{
	return find_or_add(ledger, frame->id, frame->name, frame->module);
}

void ledger_entry__set_stack(struct ledger_entry *entry, const struct stack *stack)
{
	if (!stack__ref(stack))
		return;
	stack__unref(entry->last_stack);
	entry->last_stack = stack;
}

static void remove_entry(struct ledger *ledger, struct ledger_entry *entry)
{
	HASH_DEL(ledger->entries, entry);
	stack__unref(entry->last_stack);
	free(entry->name);
	free(entry->detail);
	free(entry->last_text);
	free(entry);
}

void ledger__close_interval(struct ledger *ledger, int64_t interval_ns)
{
	struct ledger_entry *entry, *next;

	ledger->seconds.recent[0] = (double)interval_ns / NS_PER_SEC;
	sum__close_interval(&ledger->seconds);
	ledger->rate_intervals = MIN(ledger->rate_intervals + 1, RATE_INTERVALS);
	/* Rates never reach back before an entry was made: its probe may have been off then. */
	if (ledger->has_new_entry)
		ledger->rate_intervals = 1;
	ledger->has_new_entry = false;
	HASH_ITER(hh, ledger->entries, entry, next) {
		sum__close_interval(&entry->count);
		sum__close_interval(&entry->amount);

		if (ledger->forgets &&
		    sum__recent(&entry->count) + sum__recent(&entry->amount) == 0)
			remove_entry(ledger, entry);
	}
}

double ledger__rate(const struct ledger *ledger, const struct sum *sum)
{
	double seconds = sum_between(&ledger->seconds, 1, ledger->rate_intervals);

	return seconds > 0 ? sum_between(sum, 1, ledger->rate_intervals) / seconds : UNKNOWN;
}

void ledger__copy(struct ledger *copy, const struct ledger *ledger)
{
	*copy = *ledger;
	copy->entries = NULL;
	ledger_for_each(entry, ledger) add_copy(copy, entry);
}

void ledger__free(struct ledger *ledger)
{
	while (ledger->entries)
		remove_entry(ledger, ledger->entries);
}
