#include "user/analyze/profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/analyze/losses.h"

/* Deep stacks count for more against the limit, which allows this many frames to each. */
#define FRAMES_PER_STACK 64

/* What a light stack gives up, in the order in which that is tried. */
enum merge_level {
	MERGE_CALLERS,
	MERGE_LEAF,
	MERGE_PROCESS,
	MERGE_LEVEL_COUNT,
};

struct entry {
	struct profile_row row; /* its two pointers are the key */
	UT_hash_handle hh;
};

#define KEY_SIZE offsetof(struct profile_row, count)

struct profile {
	struct profile_options options;
	struct profile_totals totals;
	struct entry *entries;
	size_t frames;
	const struct frame *merged; /* the root of every merged stack */
	struct losses losses;
	int64_t idle_weight;
	int64_t kernel_count; /* of the events that happened, where the kernel counts them */
};

struct profile *profile__new(struct profile_options options)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->options = options;
	profile->options.stack_limit = options.stack_limit ?: PROFILE_STACK_LIMIT;
	profile->totals.measure = &profile_measures[options.kind];
	profile->merged = frame__intern(FRAME_CUT, "[merged]", "");
	return profile;
}

static void put(struct profile *profile, struct profile_row row)
{
	struct entry *entry;

	HASH_FIND(hh, profile->entries, &row, KEY_SIZE, entry);
	if (!entry) {
		entry = xcalloc(1, sizeof(*entry));
		entry->row.process = process__ref(row.process);
		entry->row.stack = stack__ref(row.stack);
		profile->frames += row.stack->depth;
		HASH_ADD(hh, profile->entries, row, KEY_SIZE, entry);
	}
	total__add(&entry->row.count, row.count);
	total__add(&entry->row.weight, row.weight);
}

/* Empties the table. Returns its entries, which are still linked through hh.next. */
static struct entry *take_entries(struct profile *profile)
{
	struct entry *first = profile->entries;

	HASH_CLEAR(hh, profile->entries);
	profile->frames = 0;
	return first;
}

/* Returns the next one. */
static struct entry *free_entry(struct entry *entry)
{
	struct entry *next = entry->hh.next;

	process__unref(entry->row.process);
	stack__unref(entry->row.stack);
	free(entry);
	return next;
}

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	for (struct entry *entry = take_entries(profile); entry;)
		entry = free_entry(entry);
	frame__unref(profile->merged);
	losses__free(&profile->losses);
	free(profile);
}

static bool is_fuller_than(const struct profile *profile, size_t stacks)
{
	return HASH_COUNT(profile->entries) > stacks || profile->frames > stacks * FRAMES_PER_STACK;
}

static void put_merged(struct profile *profile, struct profile_row row, enum merge_level level)
{
	const struct frame *frames[] = { row.stack->frames[0], profile->merged };
	bool keeps_leaf = level == MERGE_CALLERS && frames[0] != profile->merged;

	row.stack = keeps_leaf ? stack__intern(frames, 2) : stack__intern(frames + 1, 1);
	if (level == MERGE_PROCESS)
		row.process = NULL;
	put(profile, row);
	stack__unref(row.stack);
}

static int heaviest_entry_first(const struct entry *a, const struct entry *b)
{
	return COMPARE(b->row.weight, a->row.weight);
}

/* Keeps the heaviest stacks, up to half of the limit, and merges the rest. */
static void merge_lightest(struct profile *profile, enum merge_level level)
{
	HASH_SORT(profile->entries, heaviest_entry_first);
	for (struct entry *entry = take_entries(profile); entry; entry = free_entry(entry)) {
		if (is_fuller_than(profile, profile->options.stack_limit / 2))
			put_merged(profile, entry->row, level);
		else
			put(profile, entry->row);
	}
}

/* Frees a quarter of the limit at least, so that the cost of sorting is spread thin. */
static void make_room(struct profile *profile)
{
	size_t goal = profile->options.stack_limit * 3 / 4;

	for (int level = 0; level < MERGE_LEVEL_COUNT && is_fuller_than(profile, goal); level++)
		merge_lightest(profile, level);
}

void profile__add(struct profile *profile, const struct process *process, const struct stack *stack,
		  int64_t count, int64_t weight)
{
	/* Any event without a stack has the placeholder. */
	stack = profile_measure__stack(&(struct event){ .kind = EVENT_SAMPLE, .stack = stack });
	put(profile, (struct profile_row){ process, stack, count, weight });
	stack__unref(stack);
	total__add(&profile->totals.count, count);
	total__add(&profile->totals.weight, weight);
	if (is_fuller_than(profile, profile->options.stack_limit))
		make_room(profile);
}

void profile__set_span(struct profile *profile, int64_t start, int64_t end)
{
	profile->totals.start = start;
	profile->totals.end = end;
}

static void take_counters(struct profile *profile, const struct event *event)
{
	int64_t end = event->time;

	total__add(&end, event->counters.interval_ns);
	profile->totals.end = MAX(profile->totals.end, end);
	if (profile->options.kind == PROFILE_EXCEPTIONS)
		total__add(&profile->kernel_count, event->counters.exception_count);
	if (profile->options.kind == PROFILE_LOCK)
		total__add(&profile->kernel_count, event->counters.lock_count);
}

void profile__handle(struct profile *profile, const struct event *event)
{
	int64_t weight = profile_measure__weigh(profile->options.kind, event);
	const struct stack *stack;

	if (!profile->totals.start)
		profile->totals.start = event->time;
	profile->totals.end = MAX(profile->totals.end, event->time);
	if (event->kind == EVENT_HOST)
		profile->totals.sample_hz = MAX(event->host.sample_hz, 0);
	if (event->kind == EVENT_LOST)
		losses__add(&profile->losses, &event->lost);
	if (event->kind == EVENT_COUNTERS)
		take_counters(profile, event);
	if (weight < 0)
		return;
	if (event->kind == EVENT_SAMPLE && event->sample.idle > 0 && !event->sample.on_cpu &&
	    !profile->options.idle) {
		total__add(&profile->idle_weight, weight);
		return;
	}
	stack = profile_measure__stack(event);
	profile__add(profile, event->process, stack, 1, weight);
	stack__unref(stack);
}

const struct profile_totals *profile__totals(const struct profile *profile)
{
	return &profile->totals;
}

static int by_process_then_weight(const void *left, const void *right)
{
	const struct profile_row *a = left, *b = right;
	uint32_t a_id = a->process ? a->process->id : UINT32_MAX;
	uint32_t b_id = b->process ? b->process->id : UINT32_MAX;

	if (a_id != b_id)
		return COMPARE(a_id, b_id);
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->stack->id, b->stack->id);
}

profile_rows profile__rows(const struct profile *profile)
{
	profile_rows rows = {};

	for (const struct entry *entry = profile->entries; entry; entry = entry->hh.next)
		vec__push(&rows, entry->row);
	vec__sort(&rows, by_process_then_weight);
	return rows;
}

static int64_t merged_weight(const struct profile *profile)
{
	int64_t weight = 0;

	for (const struct entry *entry = profile->entries; entry; entry = entry->hh.next)
		if (entry->row.stack->frames[entry->row.stack->depth - 1] == profile->merged)
			total__add(&weight, entry->row.weight);
	return weight;
}

void profile__notes(const struct profile *profile, void (*note)(void *context, const char *text),
		    void *context)
{
	const struct profile_measure *measure = profile->totals.measure;
	int64_t merged = merged_weight(profile);
	VEC(char *) notes = {};

	vec_for_each(loss, &profile->losses.all)
		vec__push(&notes, loss__describe(loss));
	if (profile->kernel_count > profile->totals.count)
		vec__push(&notes,
			  xasprintf("Sampled: this holds %s of %s %s.",
				    units__count(profile->totals.count).text,
				    units__count(profile->kernel_count).text, measure->counted));
	if (profile->idle_weight)
		vec__push(&notes,
			  xasprintf("Hidden: %s of threads that were waiting for work.",
				    profile_measure__format(measure, profile->idle_weight).text));
	if (merged)
		vec__push(&notes, xasprintf("Merged: %s in rare stacks is under [merged], without "
					    "its callers, to bound memory.",
					    profile_measure__format(measure, merged).text));
	vec_for_each(text, &notes) {
		note(context, *text);
		free(*text);
	}
	vec__free(&notes);
}

char *profile__process_label(char out[PROFILE_LABEL_SIZE], const struct process *process)
{
	if (process)
		snprintf(out, PROFILE_LABEL_SIZE, "%.128s (%" PRId64 ")", process->name,
			 process->pid);
	else
		snprintf(out, PROFILE_LABEL_SIZE, "[other processes]");
	return out;
}
