#include "base/set.h"

#include "tests/unit/unit.h"

#define ITEMS 200

static bool holds(const struct set *set, uint64_t hash, const bool *wanted)
{
	const bool *item;

	set_for_each_match(item, set, hash)
		if (item == wanted)
			return true;
	return false;
}

/* Few hashes, on both sides of the end of the array, so that runs collide and wrap. */
static uint64_t crowded_hash(size_t item)
{
	return item % 23 - 11;
}

static void finds_what_was_added_and_not_removed(UNUSED void **state)
{
	bool is_in[ITEMS] = {};
	struct set set = {};

	for (uint64_t step = 0; step < 2000; step++) {
		size_t chosen = set__hash(&step, sizeof(step)) % ITEMS, count = 0;

		if (is_in[chosen])
			set__remove(&set, crowded_hash(chosen), &is_in[chosen]);
		else
			set__add(&set, crowded_hash(chosen), &is_in[chosen]);
		is_in[chosen] = !is_in[chosen];
		for (size_t i = 0; i < ITEMS; i++) {
			assert_int_equal(holds(&set, crowded_hash(i), &is_in[i]), is_in[i]);
			count += is_in[i];
		}
		assert_int_equal(set.count, count);
	}
	set__free(&set);
	assert_false(holds(&set, 0, is_in));
}

static void every_byte_counts_in_a_hash(UNUSED void **state)
{
	const char zeroes[19] = {};

	for (size_t i = 0; i < sizeof(zeroes); i++) {
		char key[sizeof(zeroes)] = {};

		key[i] = 1;
		assert_int_not_equal(set__hash(key, sizeof(key)), set__hash(zeroes, sizeof(key)));
		assert_int_not_equal(set__hash(zeroes, i), set__hash(zeroes, i + 1));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_what_was_added_and_not_removed),
		cmocka_unit_test(every_byte_counts_in_a_hash),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
