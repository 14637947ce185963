#include "user/analyze/app_totals.h"

#include <stdio.h>

#include "base/clock.h"

static const struct {
	const char *title;
	struct short_text (*format)(int64_t amount); /* NULL for a count with a fraction */
	bool is_rate;
} figures[APP_FIGURE_COUNT] = {
	[FIGURE_PROCESSES] = { "Processes", units__count },
	[FIGURE_OBSERVED] = { "Process time observed", units__duration },
	[FIGURE_CPU] = { "CPU time", units__duration, true },
	[FIGURE_THROTTLED] = { "Throttled", units__duration, true },
	[FIGURE_GC] = { "Collections", NULL, true },
	[FIGURE_GEN2] = { "Gen 2 collections", NULL, true },
	[FIGURE_PAUSED] = { "GC pause time", units__duration, true },
	[FIGURE_LONGEST_PAUSE] = { "Longest GC pause", units__duration },
	[FIGURE_ALLOCATED] = { "Allocation", units__bytes, true },
	[FIGURE_PEAK_HEAP] = { "Peak heap after GC", units__bytes },
	[FIGURE_PEAK_RSS] = { "Peak RSS", units__bytes },
	[FIGURE_COMPILED] = { "Methods compiled", NULL, true },
	[FIGURE_THROWS] = { "Exceptions", NULL, true },
	[FIGURE_LOCK_WAITS] = { "Lock waits", NULL, true },
	[FIGURE_LOCK_WAIT_TIME] = { "Lock wait time", units__duration, true },
};

struct app_totals app_totals__make(void)
{
	struct app_totals totals;

	for (size_t i = 0; i < APP_FIGURE_COUNT; i++)
		totals.amounts[i] = UNKNOWN;
	return totals;
}

static void add(struct app_totals *totals, enum app_figure figure, int64_t amount)
{
	if (totals->amounts[figure] < 0)
		totals->amounts[figure] = amount;
	else
		total__add(&totals->amounts[figure], amount);
}

static void raise_peak(struct app_totals *totals, enum app_figure figure, int64_t amount)
{
	totals->amounts[figure] = MAX(totals->amounts[figure], amount);
}

static void add_counters(struct app_totals *totals, const struct counters_event *counters)
{
	add(totals, FIGURE_OBSERVED, counters->interval_ns);
	add(totals, FIGURE_CPU, counters->cpu_ns);
	add(totals, FIGURE_THROTTLED, counters->throttled_ns);
	for (size_t i = 0; i < ARRAY_SIZE(counters->gc_count); i++)
		add(totals, FIGURE_GC, counters->gc_count[i]);
	add(totals, FIGURE_GEN2, counters->gc_count[2]);
	add(totals, FIGURE_PAUSED, counters->gc_pause_ns);
	add(totals, FIGURE_COMPILED, counters->jit_count);
	add(totals, FIGURE_THROWS, counters->exception_count);
	add(totals, FIGURE_LOCK_WAITS, counters->lock_count);
	add(totals, FIGURE_LOCK_WAIT_TIME, counters->lock_wait_ns);
	raise_peak(totals, FIGURE_PEAK_RSS, counters->rss_bytes);
}

void app_totals__add(struct app_totals *totals, const struct event *event)
{
	struct time_span pauses[2];

	if (event->kind == EVENT_PROCESS)
		add(totals, FIGURE_PROCESSES, 1);
	if (event->kind == EVENT_COUNTERS)
		add_counters(totals, &event->counters);
	if (event->kind != EVENT_GC)
		return;
	add(totals, FIGURE_ALLOCATED, event->gc.allocated_bytes);
	raise_peak(totals, FIGURE_PEAK_HEAP, event->gc.heap_after_bytes);
	for (size_t i = gc_event__pauses(event, pauses); i--;)
		raise_peak(totals, FIGURE_LONGEST_PAUSE, pauses[i].duration_ns);
}

const char *app_figure__title(enum app_figure figure)
{
	return figures[figure].title;
}

double app_totals__value(const struct app_totals *totals, enum app_figure figure)
{
	int64_t amount = totals->amounts[figure], observed = totals->amounts[FIGURE_OBSERVED];

	if (amount < 0 || (figures[figure].is_rate && observed <= 0))
		return UNKNOWN;
	return (double)amount * (figures[figure].is_rate ? NS_PER_SEC / (double)observed : 1);
}

struct short_text app_figure__format(enum app_figure figure, double value)
{
	int64_t whole = (int64_t)MIN(value + 0.5, 9e18);
	struct short_text amount, out;

	if (value < 0)
		return units__count(UNKNOWN);
	amount = (figures[figure].format ?: units__count)(whole);
	if (!figures[figure].format && value < 100)
		snprintf(amount.text, sizeof(amount.text), "%.3g", value);
	snprintf(out.text, sizeof(out.text), "%.32s%s", amount.text,
		 figures[figure].is_rate ? "/s" : "");
	return out;
}
