/* Switches are set in this process's own memory, by runs that each have their own descriptors. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/unit/unit.h"
#include "usdt/switches.h"

#define RUNS 3

static volatile struct {
	uint64_t name;
	uint8_t level, enabled;
	uint64_t keywords;
} context;

static volatile struct {
	uint32_t value;
	uint8_t initialised;
} event_log;

static const struct switch_needs nothing;
static const struct switch_needs choices[] = {
	{ 0 },
	{ KEYWORD_EXCEPTION, LEVEL_ERROR },
	{ KEYWORD_JIT, LEVEL_VERBOSE },
	{ KEYWORD_CONTENTION | KEYWORD_EXCEPTION, LEVEL_INFORMATION, true },
	{ .event_log = true },
};

/* Off; as DOTNET_EnableEventLog leaves it; and three as DOTNET_LTTngConfig can. */
static const struct provider_context originals[] = {
	{ 0 }, { 5, 1, ~0ULL }, { 4, 1, KEYWORD_GC }, { 2, 1, ~0ULL }, { 0, 1, KEYWORD_JIT },
};

static struct switches open_run(void)
{
	struct switches run = {
		.memory_fd = file__open_proc(getpid(), "mem", O_RDWR),
		.context = (uintptr_t)&context,
		.event_log = (uintptr_t)&event_log,
	};

	assert_int_equal(claims__open(&run.claims, getpid(), getpid(), 1), 0);
	return run;
}

static void set_up(struct provider_context original)
{
	context.level = original.level;
	context.enabled = original.enabled;
	context.keywords = original.keywords;
	event_log.value = original.enabled;
	event_log.initialised = 1;
}

static void assert_is(struct provider_context original)
{
	assert_int_equal(context.level, original.level);
	assert_int_equal(context.enabled, original.enabled);
	assert_int_equal(context.keywords, original.keywords);
	assert_int_equal(event_log.value, original.enabled);
}

/* The runtime's own test. */
static bool raises(struct switch_needs needs)
{
	return (!needs.event_log || event_log.value) &&
	       (!needs.level ||
		(context.enabled && (!context.level || context.level >= needs.level) &&
		 (context.keywords & needs.keywords) == needs.keywords));
}

static void runs_in_any_order_get_their_events_and_leave_the_original(void **state UNUSED)
{
	uint64_t seed = 1;

	for (int round = 0; round < 50; round++) {
		struct provider_context original = originals[round % ARRAY_SIZE(originals)];
		struct switch_needs needs[RUNS] = { 0 };
		struct switches runs[RUNS];

		set_up(original);
		for (int i = 0; i < RUNS; i++)
			runs[i] = open_run();
		for (int step = 0; step < 12; step++) {
			size_t run = unit__random(&seed) % RUNS;

			needs[run] = choices[unit__random(&seed) % ARRAY_SIZE(choices)];
			if (unit__random(&seed) % 4 == 0) { /* killed, guardian and all */
				switches__close(&runs[run]);
				runs[run] = open_run();
			}
			assert_true(switches__set(&runs[run], needs[run]) >= 0);
			for (int i = 0; i < RUNS; i++)
				assert_true(raises(needs[i]));
		}
		for (int i = 0; i < RUNS; i++) {
			assert_true(switches__set(&runs[i], nothing) >= 0);
			switches__close(&runs[i]);
		}
		assert_is(original);
	}
}

static void what_a_killed_run_left_is_told_from_what_a_live_one_holds(void **state UNUSED)
{
	struct switches killed = open_run(), next = open_run();

	set_up(originals[0]);
	assert_int_equal(switches__set(&killed, choices[3]), 1);
	assert_false(switches__are_abandoned(&next));
	switches__close(&killed);
	assert_true(switches__are_abandoned(&next));
	assert_int_equal(switches__set(&next, nothing), 1);
	assert_is(originals[0]);
	switches__close(&next);
}

static void a_forged_claim_turns_nothing_on(void **state UNUSED)
{
	struct switches stranger = open_run(), run = open_run();

	set_up(originals[0]);
	assert_int_equal(claims__set(&stranger.claims, ~0ULL >> 1), 0);
	assert_int_equal(switches__set(&run, choices[1]), 1);
	assert_int_equal(context.keywords << 16 >> 16, KEYWORD_EXCEPTION);
	assert_int_equal(context.level, LEVEL_ERROR);
	assert_int_equal(event_log.value, 0);
	switches__close(&stranger);
	switches__close(&run);
}

static void a_context_that_could_not_be_put_back_is_left_alone(void **state UNUSED)
{
	static const struct provider_context odd[] = { { 4, 1, 1ULL << 50 }, { 4, 0, KEYWORD_GC } };
	struct switches run = open_run();

	for (size_t i = 0; i < ARRAY_SIZE(odd); i++) {
		set_up(odd[i]);
		assert_int_equal(switches__set(&run, choices[2]), -ENOTSUP);
		assert_is(odd[i]);
	}
	switches__close(&run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_in_any_order_get_their_events_and_leave_the_original),
		cmocka_unit_test(what_a_killed_run_left_is_told_from_what_a_live_one_holds),
		cmocka_unit_test(a_forged_claim_turns_nothing_on),
		cmocka_unit_test(a_context_that_could_not_be_put_back_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
