#include "tests/unit/unit.h"
#include "user/analyze/totals.h"

static void add(struct totals *totals, const char *type, const char *site, int64_t count)
{
	struct event event = event__make(EVENT_THROWS, 0, NULL);

	event.throws = (struct throws_event){ type, site, count, 0 };
	totals__handle(totals, &event);
}

static void a_new_type_keeps_its_name_past_the_limit_on_sites(void **state UNUSED)
{
	struct totals totals;
	throw_totals types;
	char site[32];

	totals__init(&totals);
	for (int i = 0; i < 12000; i++) {
		snprintf(site, sizeof(site), "Rule%d(...)", i);
		add(&totals, "Old", site, 1);
	}
	add(&totals, "Old", "Rule0(...)", 100);
	add(&totals, "New", "Late()", 7);

	types = totals__throws(&totals, false);
	assert_int_equal(types.count, 2);
	assert_int_equal(types.items[0].count, 12100);
	assert_string_equal(types.items[1].type, "New");
	assert_int_equal(types.items[1].count, 7);
	assert_int_equal(totals.merged_throw_count, 2007);
	vec__free(&types);
	totals__free(&totals);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_type_keeps_its_name_past_the_limit_on_sites),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
