/* What all the processes of one app did, and the figures by which two runs of it are compared. */
#pragma once

#include "base/units.h"
#include "user/model/counters.h"

/* Figures that differ by less are the same, and not "-0.0%". */
#define APP_SAME_RATIO 1.0005

enum app_figure {
	FIGURE_PROCESSES,
	FIGURE_OBSERVED,
	FIGURE_CPU,
	FIGURE_THROTTLED,
	FIGURE_GC,
	FIGURE_GEN2,
	FIGURE_PAUSED,
	FIGURE_LONGEST_PAUSE,
	FIGURE_ALLOCATED,
	FIGURE_PEAK_HEAP,
	FIGURE_PEAK_RSS,
	FIGURE_COMPILED,
	FIGURE_THROWS,
	FIGURE_LOCK_WAITS,
	FIGURE_LOCK_WAIT_TIME,
	FIGURE_WORK_ITEMS,
	FIGURE_PEAK_QUEUE,
	APP_FIGURE_COUNT,
};

/* How a rate varies from one interval to the next: sums over their amounts (a) and seconds (t). */
struct rate_spread {
	double intervals, a, t, aa, at, tt;
};

/* Each whole number is UNKNOWN until an event gives it. */
struct app_totals {
	int64_t processes;
	struct counters_event counters; /* sums, and the peak of each level */
	int64_t gc_allocated_bytes, peak_heap_after_gc_bytes, longest_pause_ns;
	int64_t gc_allocated_lately; /* since the last interval ended */
	struct rate_spread spreads[APP_FIGURE_COUNT];
};

enum app_trend {
	TREND_NONE, /* unknown, the same, too small to matter, or not of a cost */
	TREND_NOISE,
	TREND_WORSE,
	TREND_BETTER,
};

struct app_totals app_totals__make(void);
void app_totals__add(struct app_totals *totals, const struct event *event);

const char *app_figure__title(enum app_figure figure);
/* Rates are for one second of one process, so that runs of any length compare. Or UNKNOWN. */
double app_totals__value(const struct app_totals *totals, enum app_figure figure);
/* What to make of the change in a figure. docs/reports.md gives the rules. */
enum app_trend app_totals__trend(const struct app_totals *before, const struct app_totals *after,
				 enum app_figure figure);
struct short_text app_figure__format(enum app_figure figure, double value);
