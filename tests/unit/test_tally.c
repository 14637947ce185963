/* What a full tally does with a new key. */
#include "tests/unit/unit.h"
#include "user/model/tally.h"

static int64_t weight_of(struct tally *tally, struct tally_key key)
{
	return ((struct tally_entry *)tally__add(tally, key, 0))->weight;
}

static void test_every_part_of_a_key_counts(void **state UNUSED)
{
	char name[] = "a";
	const struct tally_key keys[] = {
		{ 0 }, { .name = "" }, { .name = name }, { .detail = name }, { .id = 1 },
	};
	struct tally tally = { 0 };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(keys); i++)
		tally__add(&tally, keys[i / 2], 1);
	assert_int_equal(tally.entries.count, ARRAY_SIZE(keys));
	name[0] = 'b';
	assert_int_equal(weight_of(&tally, (struct tally_key){ .name = "a" }), 2);
	tally__free(&tally);
}

static void test_folding_loses_no_weight(void **state UNUSED)
{
	struct tally tally = { { 8, TALLY_FOLD_NEW_KEYS, "others" } };

	for (int i = 0; i < 200; i++)
		tally__add(&tally, (struct tally_key){ .id = i % 100 }, 3);
	assert_int_equal(tally.entries.count, 9);
	assert_int_equal(tally.total, 600);
	assert_int_equal(weight_of(&tally, (struct tally_key){ .id = 7 }), 6);
	assert_int_equal(weight_of(&tally, (struct tally_key){ .name = "others" }), 92 * 6);
	tally__free(&tally);
}

static void test_forgetting_spares_the_heavy(void **state UNUSED)
{
	const struct tally_key heavy = { .name = "heavy" };
	struct tally tally = { { 8 } };
	size_t seen = 0;

	for (int i = 0; i < 1000; i++) {
		tally__add(&tally, (struct tally_key){ .id = i }, 1);
		if (i >= 500)
			tally__add(&tally, heavy, 2);
		assert_in_range(tally.entries.count, 1, 8);
	}
	assert_int_equal(tally.total, 2000);
	assert_int_equal(weight_of(&tally, heavy), 1000);
	tally_for_each(struct tally_entry, entry, &tally)
		assert_int_equal(entry->position, seen++);
	assert_int_equal(seen, tally.entries.count);
	tally__free(&tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_part_of_a_key_counts),
		cmocka_unit_test(test_folding_loses_no_weight),
		cmocka_unit_test(test_forgetting_spares_the_heavy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
