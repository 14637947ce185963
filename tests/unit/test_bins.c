#include "user/analyze/bins.h"

#include <stdio.h>

#include "base/clock.h"
#include "tests/unit/unit.h"

enum {
	WEIGHT,
	LONGEST,
	TAG
};

static const struct bin_column columns[] = {
	{ "weight" },
	{ "longest", BIN_MAX },
	{ "tag", BIN_OF_PEAK },
	{},
};

static const struct series *first_series(const struct bins *bins)
{
	return tally__at(&bins->series, 0);
}

static void add(struct bins *bins, struct tally_key key, int64_t time, int64_t weight)
{
	bins__add(bins, key, (struct time_span){ time, 10 }, (int64_t[]){ weight, weight, time });
}

static int64_t sum_of_cells(const struct bins *bins)
{
	size_t cells = 0;
	int64_t sum = 0;

	bins_for_each(series, bins)
		for (size_t i = 0; i < series->count; i++, cells++)
			sum += bins__cell(bins, series, i)->values[WEIGHT];
	assert_int_equal(cells, bins->cells);
	return sum;
}

/* Under one root, with a leaf and callers of its own. */
static const struct stack *make_stack(uint64_t number, size_t depth)
{
	const struct frame *frames[STACK_DEPTH_LIMIT];
	const struct stack *stack;
	char name[48];

	for (size_t i = 0; i < depth; i++) {
		snprintf(name, sizeof(name), "frame %d of %d", (int)i, (int)number);
		frames[i] = frame__intern(FRAME_MANAGED, i + 1 < depth ? name : "root", "");
	}
	stack = stack__intern(frames, depth);
	for (size_t i = 0; i < depth; i++)
		frame__unref(frames[i]);
	return stack;
}

static void few_events_keep_their_own_cells(UNUSED void **state)
{
	struct bins bins = bins__make((struct bin_layout){ columns, 4, 100 });

	for (int64_t time = 50; time > 0; time--)
		add(&bins, (struct tally_key){}, time, 1);
	bins__settle(&bins);
	assert_int_equal(bins.width_ns, 0);
	assert_int_equal(first_series(&bins)->count, 50);
	assert_int_equal(bins__cell(&bins, first_series(&bins), 0)->start, 1);
	bins__free(&bins);
}

static void wider_bins_keep_the_sum_and_the_peak(UNUSED void **state)
{
	struct bins bins = bins__make((struct bin_layout){ columns, 4, 100 });
	const int64_t peak_time = 4321 * NS_PER_MS;
	const struct cell *cell;

	for (int64_t time = 0; time < 10 * NS_PER_SEC; time += NS_PER_MS)
		add(&bins, (struct tally_key){}, time, time == peak_time ? 500 : 1);
	bins__settle(&bins);
	assert_in_range(bins.cells, 25, 100);
	assert_int_equal(sum_of_cells(&bins), 9999 + 500);
	cell = bins__cell(&bins, first_series(&bins), peak_time / bins.width_ns);
	assert_int_equal(cell->values[LONGEST], 500);
	assert_int_equal(cell->values[TAG], peak_time);
	assert_true(cell->start <= peak_time && peak_time < cell->end);
	assert_int_equal(bins__merged_weight(&bins), 0);
	bins__free(&bins);
}

static void unknown_is_not_zero_and_sums_do_not_wrap(UNUSED void **state)
{
	struct bins bins = bins__make((struct bin_layout){ columns, 4 });
	const int64_t weights[] = { UNKNOWN, UNKNOWN, 3, UNKNOWN, INT64_MAX };
	const int64_t sums[] = { UNKNOWN, UNKNOWN, 3, 3, INT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(weights); i++) {
		add(&bins, (struct tally_key){}, INT64_MAX - 1, weights[i]);
		assert_int_equal(sum_of_cells(&bins), sums[i]);
	}
	bins__free(&bins);
}

static void any_keys_stay_within_the_limits_and_the_heavy_one_stays_whole(UNUSED void **state)
{
	struct bins bins = bins__make((struct bin_layout){ columns, 60, 400 });
	const struct stack *heavy = make_stack(0, 40);
	int64_t total = 1000000, heavy_weight = 0;
	uint64_t seed = 1;

	add(&bins, (struct tally_key){ NULL, heavy }, 0, total);
	for (int i = 1; i < 3000; i++) {
		struct process *process = process__new(i, i, "app");
		size_t depth = 1 + unit__random(&seed) % (i % 50 ? 40 : STACK_DEPTH_LIMIT);
		const struct stack *stack = make_stack(i, depth);
		int64_t weight = (int64_t)(unit__random(&seed) % 20);

		add(&bins,
		    (struct tally_key){ process, stack, i % 2 ? stack->frames[0]->name : NULL },
		    (int64_t)(unit__random(&seed) % (60 * NS_PER_SEC)), weight);
		total += weight;
		assert_in_range(bins.series.entries.count, 1, 60);
		assert_in_range(bins.cells, 1, 400);
		stack__unref(stack);
		process__unref(process);
	}
	assert_int_equal(sum_of_cells(&bins), total);
	bins_for_each(series, &bins)
		heavy_weight += series->entry.key.stack == heavy ? series->entry.weight : 0;
	assert_int_equal(heavy_weight, 1000000);
	assert_in_range(bins__merged_weight(&bins), 1, total - heavy_weight);
	bins__free(&bins);
	assert_int_equal(heavy->references, 1);
	stack__unref(heavy);
}

static void a_merged_stack_keeps_its_leaf_and_its_root(UNUSED void **state)
{
	struct bins bins = bins__make((struct bin_layout){ columns, 30 });
	const struct frame *leaf = frame__intern(FRAME_MANAGED, "leaf", "");
	const struct frame *root = frame__intern(FRAME_MANAGED, "root", "");

	for (int i = 0; i < 31; i++) {
		const struct stack *caller = make_stack(i, 2);
		const struct stack *stack =
			stack__intern((const struct frame *[]){ leaf, caller->frames[0], root }, 3);

		add(&bins, (struct tally_key){ NULL, stack }, 0, 1);
		stack__unref(stack);
		stack__unref(caller);
	}
	assert_true(bins__merged_weight(&bins) > 0);
	bins_for_each(series, &bins) {
		const struct frame *const *frames = series->entry.key.stack->frames;

		assert_true(frames[0] == leaf && frames[2] == root);
		assert_int_equal(!strcmp(frames[1]->name, "[merged]"), series->merged_weight > 0);
	}
	bins__free(&bins);
	frame__unref(leaf);
	frame__unref(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_events_keep_their_own_cells),
		cmocka_unit_test(wider_bins_keep_the_sum_and_the_peak),
		cmocka_unit_test(unknown_is_not_zero_and_sums_do_not_wrap),
		cmocka_unit_test(any_keys_stay_within_the_limits_and_the_heavy_one_stays_whole),
		cmocka_unit_test(a_merged_stack_keeps_its_leaf_and_its_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
