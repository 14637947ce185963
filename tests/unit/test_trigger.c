#include "user/analyze/trigger.h"

#include <signal.h>

#include "base/clock.h"
#include "tests/unit/unit.h"

static bool fires(const char *text, const struct event *event)
{
	struct trigger trigger = { 0 };
	bool fired;

	assert_null(trigger__add(&trigger, text));
	fired = trigger__match_event(&trigger, event);
	trigger__free(&trigger);
	return fired;
}

static void the_pauses_of_a_background_gc_count_apart(void **state UNUSED)
{
	struct event gc = event__make(EVENT_GC, 0, NULL);

	gc.gc.pause_ns = 300 * NS_PER_MS;
	assert_true(fires("pause>200ms", &gc));
	assert_true(fires(" crash | Pause >= 0.2 s ", &gc));
	assert_false(fires("pause>1s,suspend>0ms,heap>0", &gc));
	gc.gc.second_pause_ns = 150 * NS_PER_MS;
	assert_false(fires("pause>200ms", &gc));
}

static void exceptions_match_by_type_and_rate(void **state UNUSED)
{
	struct event thrown = event__make(EVENT_THROWS, 0, NULL);
	struct event counters = event__make(EVENT_COUNTERS, 0, NULL);

	assert_false(fires("exception", &thrown));
	thrown.throws.type = "System.TimeoutException";
	assert_true(fires("exception:System.*", &thrown));
	assert_true(fires("exception:timeoutexception", &thrown));
	assert_false(fires("exception:Timeout|oom", &thrown));
	thrown.throws.type = "Shop.FaultException`1[Shop.Detail]";
	assert_true(fires("exception:FaultException*", &thrown));
	assert_false(fires("exception:Detail*", &thrown));
	thrown.throws.type = "System.OutOfMemoryException";
	assert_true(fires("oom", &thrown));

	counters.counters.interval_ns = NS_PER_MS;
	counters.counters.exception_count = 50;
	assert_true(fires("exceptions>49/s", &counters));
	assert_false(fires("exceptions>50", &counters));
}

static void an_orderly_stop_is_no_crash(void **state UNUSED)
{
	struct event end = event__make(EVENT_EXIT, 0, NULL);

	end.exit.code = 128 + SIGTERM;
	assert_true(fires("exit", &end));
	assert_false(fires("crash", &end));
	end.exit.code = 1;
	assert_true(fires("crash", &end));
	end.exit.code = UNKNOWN;
	end.exit.signal = SIGKILL;
	assert_true(fires("crash", &end));
	assert_false(fires("oom", &end));
	end.exit.oom_killed = true;
	assert_true(fires("oom", &end));
}

static void findings_match_by_kind(void **state UNUSED)
{
	struct trigger trigger = { 0 };

	assert_null(trigger__add(&trigger, "pause>1s"));
	assert_false(trigger__wants_findings(&trigger));
	assert_int_equal(trigger__subjects(&trigger), SUBJECT_GC);
	assert_null(trigger__add(&trigger, "finding:stalled"));
	assert_true(trigger__wants_findings(&trigger));
	assert_string_equal(trigger__match_finding(&trigger, FINDING_STALLED), "finding:stalled");
	assert_null(trigger__match_finding(&trigger, FINDING_CRASH));
	assert_null(trigger__add(&trigger, "finding"));
	assert_string_equal(trigger__match_finding(&trigger, FINDING_CRASH), "finding");
	trigger__free(&trigger);
}

static void mistakes_are_refused(void **state UNUSED)
{
	static const char *const mistakes[] = {
		"",	   "crash|",	    "pause",	  "pause>200", "pause<1s",     "heap>big",
		"crash>1", "exceptions>/s", "exception:", "finding:",  "finding:nope", "\xff",
	};
	struct trigger trigger = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		assert_non_null(trigger__add(&trigger, mistakes[i]));
	trigger__free(&trigger);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_pauses_of_a_background_gc_count_apart),
		cmocka_unit_test(exceptions_match_by_type_and_rate),
		cmocka_unit_test(an_orderly_stop_is_no_crash),
		cmocka_unit_test(findings_match_by_kind),
		cmocka_unit_test(mistakes_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
