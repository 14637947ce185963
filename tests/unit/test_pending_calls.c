#include "user/capture/pending_calls.h"

#include "tests/unit/unit.h"

#define ON_STACK 0x7ffc00001000
#define BOX(n) (0x7f0000000000ULL + (n)*0x1000ULL)

static struct pending_calls pending;
static struct task_end last;
static int ends;

static void note_end(UNUSED void *context, const struct task_end *end)
{
	last = *end;
	ends++;
}

static int set_up(UNUSED void **state)
{
	pending = (struct pending_calls){ note_end };
	ends = 0;
	return 0;
}

static int tear_down(UNUSED void **state)
{
	pending_calls__free(&pending);
	return 0;
}

/* A reference that every collection moves, the state and one argument, and the builder. */
static struct machine_sight sight(int64_t ns, uint64_t address, uint64_t gcs, uint32_t argument,
				  uint64_t box)
{
	return (struct machine_sight){
		ns, 1, address, gcs, { BOX(100 + gcs), (uint64_t)argument << 32 | UINT32_MAX, box }
	};
}

static void begin(int64_t ns, uint64_t gcs, uint32_t argument)
{
	struct machine_sight machine = sight(ns, ON_STACK, gcs, argument, 0);

	pending_calls__begin(&pending, &machine, 0);
}

static void suspend(int64_t ns, uint64_t gcs, uint32_t argument, uint64_t box)
{
	struct machine_sight machine = sight(ns, ON_STACK, gcs, argument, box);

	pending_calls__suspend(&pending, &machine);
}

static void park(int64_t ns, uint64_t gcs, uint32_t argument, uint64_t box)
{
	begin(ns, gcs, argument);
	suspend(ns + 1, gcs, argument, box);
}

static void end(int64_t ns, uint64_t gcs, uint32_t argument, uint64_t box)
{
	struct machine_sight machine = sight(ns, box ? box + 72 : ON_STACK, gcs, argument, box);

	pending_calls__end(&pending, &machine, false);
}

static void assert_last(int count, int64_t began_ns, int64_t ended_ns, bool guessed)
{
	pending_calls__settle(&pending, INT64_MAX);
	assert_int_equal(ends, count);
	assert_int_equal(last.began_ns, began_ns);
	assert_int_equal(last.ended_ns, ended_ns);
	assert_int_equal(last.guessed, guessed);
}

static void like_calls_are_told_apart_by_address(UNUSED void **state)
{
	park(10, 0, 7, BOX(1));
	park(20, 0, 7, BOX(2));
	begin(30, 0, 7);
	end(35, 0, 7, 0);
	assert_last(1, 30, 35, false);
	end(40, 0, 7, BOX(9)); /* from before the watch */
	end(50, 0, 7, BOX(1));
	assert_last(2, 10, 50, false);
	assert_int_equal(pending.given_up, 0);
}

static void an_end_may_overtake_the_first_return(UNUSED void **state)
{
	begin(10, 0, 7);
	end(15, 0, 7, BOX(1));
	suspend(20, 0, 7, BOX(1));
	assert_last(1, 10, 15, false);
}

static void after_a_collection_only_arguments_count(UNUSED void **state)
{
	park(10, 0, 7, BOX(1));
	park(20, 0, 8, BOX(2));
	park(30, 0, 8, BOX(3));
	end(40, 1, 7, BOX(2));
	assert_last(1, 10, 40, true);
	end(50, 1, 8, BOX(3));
	end(60, 1, 8, BOX(1));
	assert_last(1, 10, 40, true);
	assert_int_equal(pending.given_up, 2);
}

static void an_earlier_call_does_not_take_the_start_of_a_later(UNUSED void **state)
{
	end(10, 0, 7, BOX(8));
	park(20, 0, 7, BOX(1));
	end(30, 1, 7, BOX(9));
	pending_calls__settle(&pending, INT64_MAX);
	assert_int_equal(ends, 0);
	assert_int_equal(pending.given_up, 1);
}

/* Each of these ends could as well be that of a call which began long before. */
static void like_calls_are_not_guessed_until_one_has_been_followed(UNUSED void **state)
{
	park(10, 0, 7, BOX(1));
	end(15, 1, 7, BOX(8));
	park(20, 1, 7, BOX(2));
	end(25, 2, 7, BOX(9));
	pending_calls__settle(&pending, INT64_MAX);
	assert_int_equal(ends, 0);

	park(30, 2, 5, BOX(3));
	end(35, 2, 5, BOX(3));
	park(40, 2, 5, BOX(4));
	end(45, 3, 5, BOX(5));
	assert_last(2, 40, 45, true);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(like_calls_are_told_apart_by_address),
		TEST(an_end_may_overtake_the_first_return),
		TEST(after_a_collection_only_arguments_count),
		TEST(like_calls_are_not_guessed_until_one_has_been_followed),
		TEST(an_earlier_call_does_not_take_the_start_of_a_later),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
