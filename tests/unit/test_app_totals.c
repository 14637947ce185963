#include "user/analyze/app_totals.h"

#include "base/clock.h"
#include "tests/unit/unit.h"

struct second {
	int64_t throws, cpu_ms, rss_mib;
};

/* The seconds are repeated in turn. */
static struct app_totals run_of(int length, const struct second *seconds, size_t count)
{
	struct app_totals totals = app_totals__make();

	for (int i = 0; i < length; i++) {
		struct event event = event__make(EVENT_COUNTERS, i * NS_PER_SEC, NULL);

		event.counters.interval_ns = NS_PER_SEC;
		event.counters.exception_count = seconds[i % count].throws;
		event.counters.cpu_ns = seconds[i % count].cpu_ms * NS_PER_MS;
		event.counters.rss_bytes = seconds[i % count].rss_mib << 20;
		app_totals__add(&totals, &event);
	}
	return totals;
}

#define RUN(length, ...)                                                                           \
	run_of(length, (struct second[]){ __VA_ARGS__ },                                           \
	       sizeof((struct second[]){ __VA_ARGS__ }) / sizeof(struct second))

static enum app_trend trend(enum app_figure figure, struct app_totals before,
			    struct app_totals after)
{
	return app_totals__trend(&before, &after, figure);
}

static void a_change_counts_only_beyond_the_variation_between_seconds(UNUSED void **state)
{
	struct app_totals steady = RUN(20, { .cpu_ms = 98 }, { .cpu_ms = 102 });
	struct app_totals jumpy = RUN(20, { .cpu_ms = 10 }, { .cpu_ms = 190 });
	struct app_totals more = RUN(20, { .cpu_ms = 137 });

	assert_int_equal(trend(FIGURE_CPU, steady, more), TREND_WORSE);
	assert_int_equal(trend(FIGURE_CPU, more, steady), TREND_BETTER);
	assert_int_equal(trend(FIGURE_CPU, jumpy, more), TREND_NOISE);
	assert_int_equal(trend(FIGURE_CPU, RUN(1, { .cpu_ms = 100 }), more), TREND_NOISE);
	assert_int_equal(trend(FIGURE_CPU, steady, RUN(20, { .cpu_ms = 106 })), TREND_NONE);
	assert_int_equal(trend(FIGURE_CPU, app_totals__make(), more), TREND_NONE);
}

static void a_few_events_are_noise_and_a_burst_is_not(UNUSED void **state)
{
	struct app_totals none = RUN(20, {});

	assert_int_equal(trend(FIGURE_THROWS, none, RUN(20, { 1 }, [4] = {})), TREND_NOISE);
	assert_int_equal(trend(FIGURE_THROWS, none, RUN(20, [19] = { 500 })), TREND_WORSE);
	/* Too short a baseline to have seen any. */
	assert_int_equal(trend(FIGURE_THROWS, RUN(2, {}), RUN(60, { 1 })), TREND_NOISE);
}

static void a_peak_is_judged_by_its_size(UNUSED void **state)
{
	struct app_totals before = RUN(5, { .rss_mib = 100 });

	assert_int_equal(trend(FIGURE_PEAK_RSS, before, RUN(5, { .rss_mib = 116 })), TREND_NOISE);
	assert_int_equal(trend(FIGURE_PEAK_RSS, before, RUN(5, { .rss_mib = 130 })), TREND_WORSE);
	assert_int_equal(trend(FIGURE_OBSERVED, before, RUN(50, {})), TREND_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_counts_only_beyond_the_variation_between_seconds),
		cmocka_unit_test(a_few_events_are_noise_and_a_burst_is_not),
		cmocka_unit_test(a_peak_is_judged_by_its_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
