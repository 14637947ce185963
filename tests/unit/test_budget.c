#include "tests/unit/unit.h"
#include "user/capture/budget.h"

/* Returns after how many seconds of such use the detail changed, or 0 if it did not. */
static int seconds_to_change(struct budget *budget, double used)
{
	for (int seconds = 1; seconds <= 1000; seconds++)
		if (budget__review(budget, used))
			return seconds;
	return 0;
}

static void it_backs_off_in_two_steps_and_comes_back_ever_more_slowly(void **state UNUSED)
{
	struct budget budget = { .share = 0.3 };

	assert_int_equal(seconds_to_change(&budget, 0.29), 0);
	assert_int_equal(seconds_to_change(&budget, 0.5), 2);
	assert_int_equal(budget.detail, DETAIL_FEWER_STACKS);
	assert_int_equal(seconds_to_change(&budget, 0.5), 2);
	assert_int_equal(seconds_to_change(&budget, 0.5), 0);
	assert_int_equal(budget.detail, DETAIL_COUNTS_ONLY);

	assert_int_equal(seconds_to_change(&budget, 0.2), 0);
	assert_int_equal(seconds_to_change(&budget, 0.01), 10);
	assert_int_equal(seconds_to_change(&budget, 0.01), 20);
	assert_int_equal(budget.detail, DETAIL_FULL);
}

static void single_costly_seconds_change_nothing(void **state UNUSED)
{
	struct budget budget = { .share = 0.3 };

	for (int second = 0; second < 100; second++)
		assert_false(budget__review(&budget, second % 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_backs_off_in_two_steps_and_comes_back_ever_more_slowly),
		cmocka_unit_test(single_costly_seconds_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
