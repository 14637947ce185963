#include "user/analyze/app_totals.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"

#define AT(member) offsetof(struct app_totals, member)
#define MIB (1 << 20)
#define NOISE_DEVIATIONS 3
#define NOTABLE_RATIO 1.1

/* clang-format off */
static const struct {
	const char *title;
	size_t offset; /* of its amount, unless amount_of() works that out */
	struct short_text (*format)(int64_t amount); /* NULL for a count with a fraction */
	bool is_rate;
} figures[APP_FIGURE_COUNT] = {
	[FIGURE_PROCESSES] = { "Processes", AT(processes), units__count },
	[FIGURE_OBSERVED] = { "Process time observed", AT(counters.interval_ns), units__duration },
	[FIGURE_CPU] = { "CPU time", AT(counters.cpu_ns), units__duration, true },
	[FIGURE_THROTTLED] = { "Throttled", AT(counters.throttled_ns), units__duration, true },
	[FIGURE_GC] = { "Collections", .is_rate = true },
	[FIGURE_GEN2] = { "Gen 2 collections", .is_rate = true },
	[FIGURE_PAUSED] = { "GC pause time", AT(counters.gc_pause_ns), units__duration, true },
	[FIGURE_LONGEST_PAUSE] = { "Longest GC pause", AT(longest_pause_ns), units__duration },
	[FIGURE_ALLOCATED] = { "Allocation", .format = units__bytes, .is_rate = true },
	[FIGURE_PEAK_HEAP] = { "Peak heap after GC", AT(peak_heap_after_gc_bytes), units__bytes },
	[FIGURE_PEAK_RSS] = { "Peak RSS", AT(counters.rss_bytes), units__bytes },
	[FIGURE_COMPILED] = { "Methods compiled", AT(counters.jit_count), NULL, true },
	[FIGURE_THROWS] = { "Exceptions", AT(counters.exception_count), NULL, true },
	[FIGURE_LOCK_WAITS] = { "Lock waits", AT(counters.lock_count), NULL, true },
	[FIGURE_LOCK_WAIT_TIME] = { "Lock wait time", AT(counters.lock_wait_ns), units__duration, true },
	[FIGURE_WORK_ITEMS] = { "Pool work items", AT(counters.pool_completed), NULL, true },
	[FIGURE_PEAK_QUEUE] = { "Longest pool queue", AT(counters.pool_queue), units__count },
};

/* The figures of which more is worse. A peak is one reading, so only its size can be judged. */
static const struct {
	double ratio, least; /* a smaller change is of no note */
} costs[APP_FIGURE_COUNT] = {
	[FIGURE_CPU] = { NOTABLE_RATIO, 5 * NS_PER_MS },
	[FIGURE_THROTTLED] = { NOTABLE_RATIO, NS_PER_MS },
	[FIGURE_GC] = { NOTABLE_RATIO },
	[FIGURE_GEN2] = { NOTABLE_RATIO },
	[FIGURE_PAUSED] = { NOTABLE_RATIO, NS_PER_MS },
	[FIGURE_LONGEST_PAUSE] = { 3, 10 * NS_PER_MS },
	[FIGURE_ALLOCATED] = { NOTABLE_RATIO, 64 << 10 },
	[FIGURE_PEAK_HEAP] = { 1.25, 8 * MIB },
	[FIGURE_PEAK_RSS] = { 1.25, 8 * MIB },
	[FIGURE_COMPILED] = { NOTABLE_RATIO },
	[FIGURE_THROWS] = { NOTABLE_RATIO },
	[FIGURE_LOCK_WAITS] = { NOTABLE_RATIO },
	[FIGURE_LOCK_WAIT_TIME] = { NOTABLE_RATIO, NS_PER_MS },
	[FIGURE_PEAK_QUEUE] = { 3, 10 },
};
/* clang-format on */

struct app_totals app_totals__make(void)
{
	return (struct app_totals){ UNKNOWN, counters__unknown(), UNKNOWN, UNKNOWN, UNKNOWN };
}

static int64_t amount_of(const struct app_totals *totals, enum app_figure figure)
{
	switch (figure) {
	case FIGURE_GC:
		return counters__gcs(&totals->counters);
	case FIGURE_GEN2:
		return counters__gcs_of(&totals->counters, OLDEST_GENERATION);
	case FIGURE_ALLOCATED:
		return counters__allocated(&totals->counters, totals->gc_allocated_bytes);
	default:
		return *(const int64_t *)((const char *)totals + figures[figure].offset);
	}
}

static void add_interval(struct app_totals *totals, const struct counters_event *counters)
{
	const struct app_totals interval = { .counters = *counters,
					     .gc_allocated_bytes = totals->gc_allocated_lately };
	double t = (double)counters->interval_ns / NS_PER_SEC;

	counters__add_peaks(&totals->counters, counters);
	totals->gc_allocated_lately = 0;
	for (int figure = 0; figure < APP_FIGURE_COUNT; figure++) {
		struct rate_spread *spread = &totals->spreads[figure];
		double a = (double)amount_of(&interval, figure);

		if (!figures[figure].is_rate || a < 0 || t <= 0)
			continue;
		spread->intervals++;
		spread->a += a;
		spread->t += t;
		spread->aa += a * a;
		spread->at += a * t;
		spread->tt += t * t;
	}
}

void app_totals__add(struct app_totals *totals, const struct event *event)
{
	struct time_span pauses[2];

	if (event->kind == EVENT_PROCESS)
		totals->processes = aggregate(AGGREGATE_SUM, totals->processes, 1);
	if (event->kind == EVENT_COUNTERS)
		add_interval(totals, &event->counters);
	if (event->kind != EVENT_GC)
		return;
	totals->gc_allocated_bytes =
		aggregate(AGGREGATE_SUM, totals->gc_allocated_bytes, event->gc.allocated_bytes);
	total__add(&totals->gc_allocated_lately, event->gc.allocated_bytes);
	totals->peak_heap_after_gc_bytes =
		MAX(totals->peak_heap_after_gc_bytes, event->gc.heap_after_bytes);
	for (size_t i = gc_event__pauses(event, pauses); i--;)
		totals->longest_pause_ns = MAX(totals->longest_pause_ns, pauses[i].duration_ns);
}

const char *app_figure__title(enum app_figure figure)
{
	return figures[figure].title;
}

double app_totals__value(const struct app_totals *totals, enum app_figure figure)
{
	int64_t amount = amount_of(totals, figure), observed = totals->counters.interval_ns;

	if (amount < 0 || (figures[figure].is_rate && observed <= 0))
		return UNKNOWN;
	return (double)amount * (figures[figure].is_rate ? NS_PER_SEC / (double)observed : 1);
}

/* How many events a rate is made of, or UNKNOWN if it is not made of any. */
static int64_t events_behind(const struct app_totals *totals, enum app_figure figure)
{
	if (figure == FIGURE_PAUSED)
		return amount_of(totals, FIGURE_GC);
	if (figure == FIGURE_LOCK_WAIT_TIME)
		return amount_of(totals, FIGURE_LOCK_WAITS);
	return figures[figure].format ? UNKNOWN : amount_of(totals, figure);
}

/*
 * How far chance could lift a rate above that of @low: by how @low varies from second to second,
 * or by how few the events are. A burst in @high is the news, so its own variation does not count.
 */
static double noise_of_rate(const struct app_totals *low, const struct app_totals *high,
			    enum app_figure figure)
{
	const struct rate_spread *quiet = &low->spreads[figure], *busy = &high->spreads[figure];
	double events = (double)MAX(events_behind(low, figure), 0) +
			(double)MAX(events_behind(high, figure), 0);
	double freedom = quiet->intervals - 1, rate, variance, by_spread, by_count;

	if (freedom < 1 || !busy->intervals)
		return INFINITY;
	rate = quiet->a / quiet->t;
	variance = (quiet->aa - 2 * rate * quiet->at + rate * rate * quiet->tt) / quiet->t *
		   quiet->intervals / freedom;
	/* The factor follows Student's t, which widens the margin for few intervals. */
	by_spread = (1 + 4 / freedom) * sqrt(MAX(variance, 0) * (1 / quiet->t + 1 / busy->t));
	by_count = events ? (quiet->a + busy->a) / sqrt(events * quiet->t * busy->t) : 0;
	return NOISE_DEVIATIONS * MAX(by_spread, by_count);
}

enum app_trend app_totals__trend(const struct app_totals *before, const struct app_totals *after,
				 enum app_figure figure)
{
	double was = app_totals__value(before, figure), is = app_totals__value(after, figure);
	double low = MIN(was, is), high = MAX(was, is);
	bool rose = is > was;

	if (!costs[figure].ratio || low < 0 || high <= low * APP_SAME_RATIO)
		return TREND_NONE;
	if (figures[figure].is_rate &&
	    high - low <= noise_of_rate(rose ? before : after, rose ? after : before, figure))
		return TREND_NOISE;
	if (high < low * costs[figure].ratio || high - low < costs[figure].least)
		return figures[figure].is_rate ? TREND_NONE : TREND_NOISE;
	return rose ? TREND_WORSE : TREND_BETTER;
}

struct short_text app_figure__format(enum app_figure figure, double value)
{
	int64_t whole = (int64_t)MIN(value + 0.5, 9e18);
	struct short_text amount, out;

	if (value <= 0)
		return units__count(value < 0 ? UNKNOWN : 0);
	amount = (figures[figure].format ?: units__count)(whole);
	if (!figures[figure].format && value < 100)
		snprintf(amount.text, sizeof(amount.text), "%.3g", value);
	snprintf(out.text, sizeof(out.text), "%.32s%s", amount.text,
		 figures[figure].is_rate ? "/s" : "");
	return out;
}
