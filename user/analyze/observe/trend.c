#include "user/analyze/observe/trend.h"

#include <math.h>

#include "user/analyze/observe/amounts.h"

/* A long stretch is judged in about this many steps, so that a slow rise shows in each. */
#define STEPS 10
#define FEWEST_RISES 3
/* Of a stretch that is not the whole. */
#define FEWEST_INTERVALS 8
#define MOMENT_INTERVALS 3
#define LOOK_BACK_INTERVALS 120
#define BASE_NS (10 * NS_PER_SEC)

static int64_t level_at(const struct interval *interval, enum level level)
{
	return MIN(interval->levels[level], AMOUNT_LIMIT);
}

static int64_t end_of(const struct interval *interval)
{
	int64_t end = MAX(interval->start, 0);

	total__add(&end, interval->ns);
	return end;
}

static bool is_steady(const struct interval *first, const struct interval *last, enum level level,
		      const struct growth *growth)
{
	int64_t step_ns = MAX(growth->ns / STEPS - WHOLE_INTERVAL_NS, WHOLE_INTERVAL_NS);
	int64_t before = level_at(first, level), ns = 0, rises = 0, steps = 0;

	for (const struct interval *at = first + 1; at <= last; at++) {
		amount__add(&ns, at->ns);
		if (level_at(at, level) < 0 || ns < step_ns)
			continue;
		steps++;
		rises += level_at(at, level) - before >
			 amount__scale(ns, growth->ns, growth->amount) / 4;
		before = MAX(before, level_at(at, level)); /* or a sawtooth would do */
		ns = 0;
	}
	return rises >= FEWEST_RISES && rises * 4 >= steps * 3;
}

static struct growth growth_from(const struct timeline *timeline, size_t from, enum level level)
{
	const struct interval *first = NULL, *last = NULL;
	struct growth growth;

	for (size_t i = from; i < timeline->intervals.count; i++) {
		if (level_at(&timeline->intervals.items[i], level) < 0)
			continue;
		last = &timeline->intervals.items[i];
		first = first ?: last;
	}
	if (!first)
		return (struct growth){ 0 };
	growth = (struct growth){ level_at(last, level) - level_at(first, level), end_of(first),
				  end_of(last) - end_of(first) };
	return growth.amount > 0 && growth.ns > 0 && is_steady(first, last, level, &growth)
		       ? growth
		       : (struct growth){ 0 };
}

struct growth timeline__growth(const struct timeline *timeline, enum level level)
{
	size_t count = timeline->intervals.count;
	struct growth growth = growth_from(timeline, 0, level);

	for (size_t left = count * 2 / 3; !growth.amount && left >= FEWEST_INTERVALS;
	     left = left * 2 / 3)
		growth = growth_from(timeline, count - left, level);
	return growth;
}

int64_t timeline__change(const struct timeline *timeline, enum level level,
			 const struct growth *period)
{
	int64_t first = UNKNOWN, last = UNKNOWN;

	vec_for_each(interval, &timeline->intervals) {
		int64_t since_ns = end_of(interval) - period->start;

		if (level_at(interval, level) < 0 || since_ns < -WHOLE_INTERVAL_NS ||
		    since_ns - WHOLE_INTERVAL_NS > period->ns)
			continue;
		last = level_at(interval, level);
		first = first < 0 ? last : first;
	}
	return last - first;
}

int64_t timeline__level(const struct timeline *timeline, enum level level)
{
	for (size_t i = timeline->intervals.count; i--;)
		if (level_at(&timeline->intervals.items[i], level) >= 0)
			return level_at(&timeline->intervals.items[i], level);
	return UNKNOWN;
}

int64_t timeline__end(const struct timeline *timeline)
{
	size_t count = timeline->intervals.count;

	return count ? end_of(&timeline->intervals.items[count - 1]) : 0;
}

bool timeline__rose(const struct timeline *timeline, enum level level, int64_t rate, int64_t ns)
{
	const struct interval *intervals = timeline->intervals.items;

	for (size_t i = timeline->intervals.count; i > 1 && ns > 0; ns -= intervals[--i].ns) {
		const struct interval *now = &intervals[i - 1];
		int64_t before = now[-1].levels[level];

		if (before >= 0 && (double)(now->levels[level] - before) * NS_PER_SEC >
					   (double)rate * (double)MAX(now->ns, NS_PER_SEC))
			return true;
	}
	return false;
}

bool timeline__climbed(const struct timeline *timeline, enum level level, int64_t amount,
		       int64_t ns)
{
	const struct interval *intervals = timeline->intervals.items;
	int64_t first = UNKNOWN, highest = UNKNOWN, heights = 0;
	size_t from = timeline->intervals.count;

	while (from && (ns > 0 || timeline->intervals.count - from < MOMENT_INTERVALS))
		ns -= intervals[--from].ns;
	for (size_t i = from; i < timeline->intervals.count; i++) {
		int64_t now = level_at(&intervals[i], level);

		heights += first >= 0 && now > highest;
		first = first < 0 ? now : first;
		highest = MAX(highest, now);
	}
	return heights >= 2 && highest - first >= amount;
}

bool timeline__is_up(const struct timeline *timeline, enum level level, int64_t amount,
		     int64_t rate)
{
	size_t count = timeline->intervals.count;
	int64_t recent = UNKNOWN, ns = 0;

	for (size_t back = 0; back < MIN(count, LOOK_BACK_INTERVALS); back++) {
		const struct interval *at = &timeline->intervals.items[count - 1 - back];
		int64_t then = level_at(at, level);

		if (then >= 0 && recent - then >= MAX(amount, amount__scale(ns, NS_PER_SEC, rate)))
			return true;
		if (back < MOMENT_INTERVALS)
			recent = MAX(recent, then);
		amount__add(&ns, at->ns);
	}
	return false;
}

int64_t growth__needed(int64_t amount, int64_t ns)
{
	return (int64_t)MIN((double)amount * sqrt((double)MAX(ns, BASE_NS) / BASE_NS),
			    AMOUNT_LIMIT);
}

int64_t growth__rate(const struct growth *growth)
{
	return amount__scale(growth->amount, growth->ns, NS_PER_SEC);
}

int64_t growth__time_left(const struct growth *growth, int64_t level, int64_t limit)
{
	if (level < 0 || limit < 0)
		return UNKNOWN;
	return amount__scale(MAX(limit - level, 0), growth->amount, growth->ns);
}
