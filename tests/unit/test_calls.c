#include "base/clock.h"
#include "clr/metadata/method_pattern.h"
#include "tests/unit/unit.h"
#include "user/capture/call_budget.h"
#include "user/capture/call_plan.h"
#include "user/capture/open_calls.h"

#define EXITS(...)                                                                                 \
	method_exits__find(cursor__over((const uint8_t[]){ __VA_ARGS__ },                          \
					sizeof((const uint8_t[]){ __VA_ARGS__ })),                 \
			   0x1000)

static void patterns_match_as_people_type_them(UNUSED void **state)
{
	static const struct {
		const char *pattern, *name;
		enum pattern_match expected;
	} cases[] = {
		{ "Shop.Orders::Price", "Shop.Orders.Price(Int32)", MATCH_WHOLE },
		{ "Orders.Price(int,string)", "Shop.Orders.Price(Int32, String)", MATCH_END },
		{ "Orders+Line..ctor", "Shop.Orders.Line..ctor()", MATCH_END },
		{ "Shelf<int>.Put", "Shop.Shelf<Int32>.Put(Int32)", MATCH_END },
		{ "Price{lambda#1}", "Shop.Price{lambda#1}(Int32)", MATCH_END },
		{ "Go(...)", "Shop.Go(...)", MATCH_END },
		{ "Go", "Shop.Go(...)", MATCH_LOOSE },
		{ "shelf.map", "Shop.Shelf<List<Int32>>.Map<T>(T)", MATCH_LOOSE },
		{ "Price(long)", "Shop.Price(Int32)", MATCH_SIMILAR },
		{ "rice", "Shop.Price(Int32)", MATCH_SIMILAR },
		{ "Shop", "Shop.Price(Int32)", MATCH_NONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(method_pattern__match(cases[i].pattern, cases[i].name),
				 cases[i].expected);
}

static void exits_are_found_or_known_to_be_missing(UNUSED void **state)
{
	/* je +1; ret; mov eax, 0xc3; ret */
	struct method_exits exits = EXITS(0x74, 1, 0xc3, 0xb8, 0xc3, 0, 0, 0, 0xc3);

	assert_true(exits.are_all && exits.count == 2 && !exits.loops_to_start);
	assert_int_equal(exits.addresses[1], 0x1008);
	assert_true(EXITS(0xff, 0xe0, 0xc3).are_all);		   /* a switch */
	assert_false(EXITS(0x48, 0xff, 0xe0).are_all);		   /* a tail call, by register */
	assert_false(EXITS(0xff, 0x25, 0, 0, 0, 0).are_all);	   /* through a cell */
	assert_false(EXITS(0xe9, 0, 1, 0, 0).are_all);		   /* direct */
	assert_false(EXITS(0xc3, 0xc3, 0xc3, 0xc3, 0xc3).are_all); /* too many */
	assert_false(EXITS(0xc3, 0xb8, 0).are_all);		   /* cut short */
	assert_true(EXITS(0xff, 0xcf, 0x75, 0xfc, 0xc3).loops_to_start);
}

static void add_body(struct call_plan *plan, uint64_t start, uint64_t method_id, size_t exits,
		     int64_t loaded_ns)
{
	struct method_body body = { start, method_id, .loaded_ns = loaded_ns };

	body.exits = (struct method_exits){ { start + 1, start + 2, start + 3, start + 4 },
					    exits,
					    true };
	assert_true(call_plan__add(plan, &body));
}

static uint32_t roles(const struct call_plan *plan, uint64_t address)
{
	struct breakpoint_choice choice = call_plan__choose(plan, true);

	return breakpoint_choice__roles(&choice, address);
}

static void breakpoints_follow_the_body_that_is_called(UNUSED void **state)
{
	struct call_plan plan = { 0 };

	add_body(&plan, 0x100, 0, 1, 0);
	add_body(&plan, 0x200, 7, 3, 0);
	assert_int_equal(roles(&plan, 0x100), ROLE_ENTRY);
	assert_int_equal(roles(&plan, 0x201), 0);

	call_plan__called(&plan, call_plan__body(&plan, 0x200), 0x900);
	assert_int_equal(roles(&plan, 0x100), 0);
	assert_int_equal(roles(&plan, 0x203), ROLE_EXIT);

	/* Until the new body is called, the old one still may be. */
	add_body(&plan, 0x300, 7, 4, 50);
	call_plan__called(&plan, call_plan__body(&plan, 0x200), 0x900);
	assert_int_equal(roles(&plan, 0x200) & roles(&plan, 0x300), ROLE_ENTRY);

	/* Its four returns can never fit, so it is timed in its caller. */
	call_plan__called(&plan, call_plan__body(&plan, 0x300), 0x900);
	assert_int_equal(roles(&plan, 0x301), 0);
	assert_int_equal(roles(&plan, 0x900), ROLE_RETURNED);
}

static void instances_of_a_generic_method_all_count(UNUSED void **state)
{
	struct call_plan plan = { 0 };

	for (uint64_t i = 1; i <= 5; i++) {
		add_body(&plan, i << 8, i, 1, 0);
		call_plan__called(&plan, call_plan__body(&plan, i << 8), 0x900);
		assert_int_equal(call_plan__choose(&plan, false).count, MIN(i, BREAKPOINT_LIMIT));
	}
	assert_int_equal(call_plan__choose(&plan, true).uncounted, 1);
}

struct ends {
	int64_t returned_ns, threw_ns;
};

static void add_end(void *context, UNUSED pid_t tid, const struct open_call *call, int64_t ended_ns,
		    bool threw)
{
	struct ends *ends = context;

	*(threw ? &ends->threw_ns : &ends->returned_ns) += ended_ns - call->began_ns;
}

static void calls_are_paired_by_their_place_on_the_stack(UNUSED void **state)
{
	struct ends ends = { 0 };
	struct open_calls calls = { add_end, &ends };

	/* The inner call throws, and the outer one catches that and returns. */
	open_calls__begin(&calls, 1, (struct open_call){ 0x900, 100, .is_timed = true });
	open_calls__begin(&calls, 1, (struct open_call){ 0x800, 110, .is_timed = true });
	open_calls__throw(&calls, 2, 112);
	open_calls__throw(&calls, 1, 115);
	open_calls__return(&calls, 1, 0x700, 120);
	open_calls__return(&calls, 1, 0x900, 200);
	assert_int_equal(ends.returned_ns, 100);
	assert_int_equal(ends.threw_ns, 5);

	/* Its return could not be seen, so a later throw says nothing about it. */
	open_calls__begin(&calls, 1, (struct open_call){ 0x900, 300, .is_timed = true });
	open_calls__returns_missed(&calls);
	open_calls__throw(&calls, 1, 400);
	open_calls__finish(&calls);
	assert_int_equal(ends.threw_ns, 5);
	assert_int_equal(calls.count, 0);
}

/* When the budget is spent at so many hits a second, or 0 if it lasts a minute. */
static int64_t spent_after(int64_t rate)
{
	struct call_budget budget = { .hit_ns = 10 * NS_PER_US, .share = 0.05 };

	for (int64_t ns = 0; ns < 60 * NS_PER_SEC; ns += 2 * NS_PER_MS) {
		if (call_budget__update(&budget, ns * rate / NS_PER_SEC, 1 + ns) == BUDGET_SPENT)
			return ns;
	}
	return 0;
}

static void the_budget_is_spent_before_its_share(UNUSED void **state)
{
	assert_int_equal(spent_after(4000), 0);
	for (int64_t rate = 5100; rate <= 100000; rate *= 2) {
		int64_t ns = spent_after(rate);

		assert_in_range(ns * rate / NS_PER_SEC * 10 * NS_PER_US, 1,
				MAX(ns, NS_PER_SEC) / 20);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_match_as_people_type_them),
		cmocka_unit_test(exits_are_found_or_known_to_be_missing),
		cmocka_unit_test(breakpoints_follow_the_body_that_is_called),
		cmocka_unit_test(instances_of_a_generic_method_all_count),
		cmocka_unit_test(calls_are_paired_by_their_place_on_the_stack),
		cmocka_unit_test(the_budget_is_spent_before_its_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
