#include "user/analyze/bins.h"

#include "base/clock.h"

/* Deep stacks count for more against the limit on keys, which allows this many frames to each. */
#define FRAMES_PER_KEY 96
#define NARROWEST_BIN_NS NS_PER_MS
#define ONE_BIN INT64_MAX
#define MERGED_NAME "[merged]"
/* More than the deepest stack needs to lose all that it has. */
#define MERGE_STEP_LIMIT 16
/* Series lie all over memory, so in a loop those this far on are fetched early. */
#define LOOK_AHEAD 8

static size_t cell_size(const struct bins *bins)
{
	return sizeof(struct cell) + bins->columns * sizeof(int64_t);
}

static void release_series(struct tally_entry *entry)
{
	struct series *series = container_of(entry, struct series, entry);

	if (series->capacity > 1)
		free(series->cells);
}

struct bins bins__make(struct bin_layout layout)
{
	struct bins bins = { layout, .width_ns = layout.cell_limit ? 0 : ONE_BIN };

	while (layout.columns[bins.columns].name)
		bins.columns++;
	/* merge_keys() keeps to the limit, so the tally never has to. */
	bins.series.layout =
		(struct tally_layout){ .limit = SIZE_MAX,
				       .entry_size = sizeof(struct series) + cell_size(&bins),
				       .release = release_series };
	return bins;
}

struct cell *bins__cell(const struct bins *bins, const struct series *series, size_t index)
{
	return (struct cell *)(series->cells + index * cell_size(bins));
}

static bool shares_bin(const struct bins *bins, const struct cell *cell, int64_t time)
{
	return bins->width_ns == ONE_BIN ||
	       (bins->width_ns && cell->start / bins->width_ns == time / bins->width_ns);
}

static void combine(const struct bins *bins, struct cell *cell, const int64_t *values)
{
	bool has_peak = false, is_peak = false;

	for (size_t i = 0; i < bins->columns; i++) {
		enum bin_rule rule = bins->layout.columns[i].rule;
		int64_t *value = &cell->values[i];

		if (rule == BIN_MAX && !has_peak) {
			has_peak = true;
			is_peak = values[i] > *value;
		}
		if (rule == BIN_OF_PEAK)
			*value = is_peak ? values[i] : *value;
		else
			*value = aggregate(rule == BIN_MAX ? AGGREGATE_PEAK : AGGREGATE_SUM, *value,
					   values[i]);
	}
}

static void grow_cells(const struct bins *bins, struct series *series)
{
	bool is_first = series->capacity == 1;

	series->capacity *= is_first ? 4 : 2;
	series->cells =
		xreallocarray(is_first ? NULL : series->cells, series->capacity, cell_size(bins));
	if (is_first)
		memcpy(series->cells, series->first_cell, cell_size(bins));
}

/* Events come nearly in order, so only the last cell is tried. bins__settle() joins the rest. */
static void append(struct bins *bins, struct series *series, int64_t start, int64_t end,
		   const int64_t *values)
{
	struct cell *cell = series->count ? bins__cell(bins, series, series->count - 1) : NULL;

	if (cell && shares_bin(bins, cell, start)) {
		cell->start = MIN(cell->start, start);
		cell->end = MAX(cell->end, end);
		combine(bins, cell, values);
		return;
	}
	if (cell && start < cell->start)
		series->is_disordered = true;
	if (series->count == series->capacity)
		grow_cells(bins, series);
	cell = bins__cell(bins, series, series->count++);
	cell->start = start;
	cell->end = end;
	memmove(cell->values, values, bins->columns * sizeof(*values));
	bins->cells++;
}

static void append_all(struct bins *bins, struct series *series, const struct series *from)
{
	for (size_t i = 0; i < from->count; i++) {
		const struct cell *cell = bins__cell(bins, from, i);

		append(bins, series, cell->start, cell->end, cell->values);
	}
}

static int earliest_first(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

void bins__settle(struct bins *bins)
{
	for (size_t i = 0; i < bins->series.entries.count; i++) {
		struct series *series = tally__at(&bins->series, i), old;

		if (i + LOOK_AHEAD < bins->series.entries.count) {
			const struct series *soon = tally__at(&bins->series, i + LOOK_AHEAD / 2);

			__builtin_prefetch(tally__at(&bins->series, i + LOOK_AHEAD));
			__builtin_prefetch(soon->cells);
		}
		if (series->count < 2)
			continue;
		old = *series;
		if (old.is_disordered)
			qsort(old.cells, old.count, cell_size(bins), earliest_first);
		bins->cells -= old.count;
		series->count = 0;
		series->is_disordered = false;
		/* In place: it never writes ahead of where it reads. */
		append_all(bins, series, &old);
	}
}

static void widen_bins(struct bins *bins)
{
	while (bins->cells > bins->layout.cell_limit * 3 / 4 && bins->width_ns != ONE_BIN) {
		total__add(&bins->width_ns, bins->width_ns ?: NARROWEST_BIN_NS);
		bins__settle(bins);
	}
}

static size_t depth_of(const struct tally_key *key)
{
	return key->stack ? key->stack->depth : 0;
}

static struct series *add_weight(struct bins *bins, struct tally_key key, int64_t weight)
{
	struct series *series = tally__add(&bins->series, key, weight);

	if (!series->capacity) {
		series->capacity = 1;
		series->cells = (char *)series->first_cell;
		bins->frames += depth_of(&key);
	}
	return series;
}

static void remove_series(struct bins *bins, struct series *series)
{
	bins->cells -= series->count;
	bins->frames -= depth_of(&series->entry.key);
	tally__remove(&bins->series, &series->entry);
}

void bins__free(struct bins *bins)
{
	tally__free(&bins->series);
	bins->cells = bins->frames = 0;
}

/*
 * The leaf, @merged, and the callers nearest the root: half of them, and later a quarter. That
 * keeps self weights and the wide part of a flame graph. With no callers left, only @merged.
 */
static const struct stack *shorten(const struct stack *stack, const struct frame *merged)
{
	const struct frame *frames[2 + STACK_DEPTH_LIMIT / 2] = { stack->frames[0], merged };
	bool again = stack->depth > 1 && stack->frames[1] == merged;
	size_t callers = stack->depth - 1 - again;
	size_t kept = MIN(callers, STACK_DEPTH_LIMIT) / (again ? 4 : 2);

	if (!callers)
		return stack__intern(&merged, 1);
	memcpy(frames + 2, stack->frames + stack->depth - kept, kept * sizeof(*frames));
	return stack__intern(frames, 2 + kept);
}

/* Moves @from to a key with one step less of detail, if there is one. */
static void make_vaguer(struct bins *bins, struct series *from, const struct frame *merged)
{
	const struct stack *shorter = NULL;
	struct tally_key key = from->entry.key;
	struct series *series;

	if (key.name)
		key.name = NULL;
	else if (key.stack && key.stack->frames[0] != merged)
		key.stack = shorter = shorten(key.stack, merged);
	else if (key.process)
		key.process = NULL;
	else
		return;
	series = add_weight(bins, key, from->entry.weight);
	total__add(&series->merged_weight, from->entry.weight);
	append_all(bins, series, from);
	remove_series(bins, from);
	stack__unref(shorter);
}

static bool has_more_keys_than(const struct bins *bins, size_t keys)
{
	return bins->series.entries.count > keys || bins->frames > keys * FRAMES_PER_KEY;
}

struct rank {
	int64_t weight;
	struct series *series;
};

static int lightest_first(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return COMPARE(a->weight, b->weight);
}

/* Takes a step with the lightest keys until only @goal are left. The heaviest are spared. */
static void merge_lightest(struct bins *bins, size_t goal, const struct frame *merged)
{
	VEC(struct rank) ranks = {};
	size_t spared = 0, frames = 0;

	for (size_t i = 0; i < bins->series.entries.count; i++) {
		struct series *series = tally__at(&bins->series, i);

		vec__push(&ranks, (struct rank){ series->entry.weight, series });
	}
	vec__sort(&ranks, lightest_first);
	while (ranks.count && spared++ < goal / 2 && frames < goal / 2 * FRAMES_PER_KEY)
		frames += depth_of(&ranks.items[--ranks.count].series->entry.key);
	/* One that has just taken in others may be light no longer. */
	for (size_t i = 0; i < ranks.count; i++) {
		const struct rank *rank = &ranks.items[i];

		if (i + LOOK_AHEAD < ranks.count) {
			__builtin_prefetch(rank[LOOK_AHEAD].series);
			__builtin_prefetch(rank[LOOK_AHEAD / 2].series->entry.key.stack);
		}
		if (has_more_keys_than(bins, goal) && rank->series->entry.weight == rank->weight)
			make_vaguer(bins, rank->series, merged);
	}
	vec__free(&ranks);
}

/* Frees a third of the limit, so that the cost is spread over many new keys. */
static void merge_keys(struct bins *bins)
{
	const struct frame *merged = frame__intern(FRAME_CUT, MERGED_NAME, "");
	size_t goal = bins->layout.key_limit * 2 / 3;

	for (int step = 0; step < MERGE_STEP_LIMIT && has_more_keys_than(bins, goal); step++)
		merge_lightest(bins, goal, merged);
	frame__unref(merged);
}

void bins__halve_keys(struct bins *bins)
{
	bins->layout.key_limit = MAX(bins->series.entries.count / 2, 16);
	if (has_more_keys_than(bins, bins->layout.key_limit))
		merge_keys(bins);
}

void bins__add(struct bins *bins, struct tally_key key, struct time_span when,
	       const int64_t *values)
{
	struct series *series = add_weight(bins, key, values[0]);
	int64_t end = when.start;

	total__add(&end, when.duration_ns);
	append(bins, series, when.start, end, values);
	if (has_more_keys_than(bins, bins->layout.key_limit))
		merge_keys(bins);
	if (bins->cells > bins->layout.cell_limit)
		widen_bins(bins);
}

int64_t bins__merged_weight(const struct bins *bins)
{
	int64_t weight = 0;

	bins_for_each(series, bins)
		total__add(&weight, series->merged_weight);
	return weight;
}
