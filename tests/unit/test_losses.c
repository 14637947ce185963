#include "user/analyze/losses.h"

#include "base/clock.h"
#include "tests/unit/unit.h"

static void add_gaps(struct losses *losses, int processes)
{
	for (int i = 1; i <= processes; i++) {
		struct process *process = process__new(i, i, "app");
		struct lost_event gap = { "alloc", UNKNOWN, (i == 2 ? 10 : 5) * NS_PER_SEC, "why" };

		losses__add(losses, process, &gap);
		losses__add(losses, process, &gap);
		process__unref(process);
	}
}

static void expect_only(struct losses *losses, const char *expected)
{
	char *text = loss__describe(losses->all.items);

	assert_int_equal(losses->all.count, 1);
	assert_string_equal(text, expected);
	free(text);
	losses__free(losses);
}

static void processes_are_named_and_their_times_not_added_up(UNUSED void **state)
{
	static const struct {
		int processes;
		const char *text;
	} cases[] = {
		{ 1, "Lost: alloc (for 10.0s in all) in app (1): why." },
		{ 2, "Lost: alloc (for up to 20.0s) in app (1) and app (2): why." },
		{ 4,
		  "Lost: alloc (for up to 20.0s) in app (1), app (2), app (3) and app (4): why." },
		{ 5,
		  "Lost: alloc (for up to 20.0s) in app (1), app (2), app (3) and 2 more: why." },
		{ 300, "Lost: alloc (for up to 20.0s) in app (1), app (2), app (3) and over 253 "
		       "more: why." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct losses losses = {};

		add_gaps(&losses, cases[i].processes);
		expect_only(&losses, cases[i].text);
	}
}

static void a_loss_of_the_whole_capture_names_nobody(UNUSED void **state)
{
	struct losses losses = {};

	add_gaps(&losses, 2);
	losses__add(&losses, NULL, &(struct lost_event){ "alloc", 7, UNKNOWN, "why" });
	expect_only(&losses, "Lost: alloc (7): why.");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(processes_are_named_and_their_times_not_added_up),
		cmocka_unit_test(a_loss_of_the_whole_capture_names_nobody),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
