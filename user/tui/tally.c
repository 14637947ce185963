#include "user/tui/tally.h"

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
	return sum_between(sum, 0, TALLY_INTERVALS);
}

void sum__close_interval(struct sum *sum)
{
	memmove(sum->recent + 1, sum->recent, TALLY_INTERVALS * sizeof(*sum->recent));
	sum->recent[0] = 0;
}

static struct tally_entry *find(const struct tally *tally, uint64_t key)
{
	struct tally_entry *entry;

	HASH_FIND(hh, tally->entries, &key, sizeof(key), entry);
	return entry;
}

static struct tally_entry *add_copy(struct tally *tally, const struct tally_entry *model)
{
	struct tally_entry *entry = xcalloc(1, sizeof(*entry));

	*entry = *model;
	entry->name = xstrdup(model->name);
	entry->detail = xstrdup(model->detail);
	entry->last_text = xstrdup(model->last_text);
	stack__ref(entry->last_stack);
	HASH_ADD(hh, tally->entries, key, sizeof(entry->key), entry);
	return entry;
}

static struct tally_entry *find_or_add(struct tally *tally, uint64_t key, const char *name,
				       const char *detail)
{
	struct tally_entry *entry = find(tally, key);

	if (!entry && HASH_COUNT(tally->entries) >= TALLY_LIMIT) {
		key = OTHERS_KEY;
		name = TALLY_OTHERS;
		detail = NULL;
		entry = find(tally, key);
	}
	if (entry)
		return entry;
	return add_copy(tally, &(struct tally_entry){ .key = key,
						      .name = (char *)name,
						      .detail = (char *)detail,
						      .largest = UNKNOWN,
						      .last_tid = UNKNOWN });
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text ?: "", strlen(text ?: "") + 1);
}

struct tally_entry *tally__entry(struct tally *tally, const char *name, const char *detail)
{
	return find_or_add(tally, hash_text(hash_text(HASH_SEED, name), detail), name, detail);
}

struct tally_entry *tally__frame_entry(struct tally *tally, const struct frame *frame)
{
	return find_or_add(tally, frame->id, frame->name, frame->module);
}

void tally_entry__set_stack(struct tally_entry *entry, const struct stack *stack)
{
	if (!stack__ref(stack))
		return;
	stack__unref(entry->last_stack);
	entry->last_stack = stack;
}

static void remove_entry(struct tally *tally, struct tally_entry *entry)
{
	HASH_DEL(tally->entries, entry);
	stack__unref(entry->last_stack);
	free(entry->name);
	free(entry->detail);
	free(entry->last_text);
	free(entry);
}

void tally__close_interval(struct tally *tally, int64_t interval_ns)
{
	struct tally_entry *entry, *next;

	tally->seconds.recent[0] = (double)interval_ns / NS_PER_SEC;
	sum__close_interval(&tally->seconds);
	HASH_ITER(hh, tally->entries, entry, next) {
		sum__close_interval(&entry->count);
		sum__close_interval(&entry->amount);
		entry->age++;
		if (tally->forgets && sum__recent(&entry->count) + sum__recent(&entry->amount) == 0)
			remove_entry(tally, entry);
	}
}

double tally__rate(const struct tally *tally, const struct tally_entry *entry,
		   const struct sum *sum)
{
	/* Not from before the entry was made: its probe may have been off until then. */
	size_t intervals = MIN(entry->age, RATE_INTERVALS);
	double seconds = sum_between(&tally->seconds, 1, intervals);

	return seconds > 0 ? sum_between(sum, 1, intervals) / seconds : UNKNOWN;
}

void tally__copy(struct tally *copy, const struct tally *tally)
{
	*copy = *tally;
	copy->entries = NULL;
	tally_for_each(entry, tally) add_copy(copy, entry);
}

void tally__free(struct tally *tally)
{
	while (tally->entries)
		remove_entry(tally, tally->entries);
}
