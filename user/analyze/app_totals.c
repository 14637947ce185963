#include "user/analyze/app_totals.h"

#include <stdio.h>

#include "base/clock.h"

#define AT(member) offsetof(struct app_totals, member)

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
/* clang-format on */

struct app_totals app_totals__make(void)
{
	return (struct app_totals){ UNKNOWN, counters__unknown(), UNKNOWN, UNKNOWN, UNKNOWN };
}

void app_totals__add(struct app_totals *totals, const struct event *event)
{
	struct time_span pauses[2];

	if (event->kind == EVENT_PROCESS)
		totals->processes = aggregate(AGGREGATE_SUM, totals->processes, 1);
	if (event->kind == EVENT_COUNTERS)
		counters__add_peaks(&totals->counters, &event->counters);
	if (event->kind != EVENT_GC)
		return;
	totals->gc_allocated_bytes =
		aggregate(AGGREGATE_SUM, totals->gc_allocated_bytes, event->gc.allocated_bytes);
	totals->peak_heap_after_gc_bytes =
		MAX(totals->peak_heap_after_gc_bytes, event->gc.heap_after_bytes);
	for (size_t i = gc_event__pauses(event, pauses); i--;)
		totals->longest_pause_ns = MAX(totals->longest_pause_ns, pauses[i].duration_ns);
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
