#include "user/tui/history.h"

#define LONGEST_PAUSE_WINDOW_NS (60 * NS_PER_SEC)
#define POOL_GROWTH_READINGS 10
#define SPARE_CPU_BELOW_PERCENT 50

/* The others are rates. */
static const bool is_level[FIGURE_COUNT] = {
	[FIGURE_CPU_LIMIT] = true,    [FIGURE_RSS] = true,	   [FIGURE_MEMORY_LIMIT] = true,
	[FIGURE_MEMORY_SHARE] = true, [FIGURE_HEAP] = true,	   [FIGURE_THREADS] = true,
	[FIGURE_WORKERS] = true,      [FIGURE_POOL_GROWTH] = true,
};

void history__init(struct history *history)
{
	*history = (struct history){ .heap_bytes = UNKNOWN, .allocation_rate = UNKNOWN };
}

/* 0 is the latest. NULL past the oldest. */
static const struct reading *reading_at(const struct history *history, size_t age)
{
	if (age >= MIN(history->count, HISTORY_LENGTH))
		return NULL;
	return &history->readings[(history->count - 1 - age) % HISTORY_LENGTH];
}

void history__add_gc(struct history *history, const struct event *event)
{
	const struct gc_event *gc = &event->gc;
	struct time_span pauses[2];
	double seconds;

	for (size_t i = gc_event__pauses(event, pauses); i--;)
		history->longest_pause_ns = MAX(history->longest_pause_ns, pauses[i].duration_ns);
	if (gc->heap_after_bytes >= 0)
		history->heap_bytes = gc->heap_after_bytes;
	if (gc->allocated_bytes < 0 || gc->allocation_rate < 0)
		return;

	/* A collection's own rate is over the time that the app ran. This one is by the clock. */
	seconds = (double)gc->allocated_bytes / (double)MAX(gc->allocation_rate, 1) +
		  (double)MAX(gc->pause_ns, 0) / NS_PER_SEC;
	history->allocated_bytes += (double)gc->allocated_bytes;
	history->allocating_seconds += seconds;
	history->allocation_rate = seconds > 0 ? (double)gc->allocated_bytes / seconds : 0;
	/* Once the next collection is long overdue, the process no longer allocates at this rate.
	 */
	history->allocation_known_until = (double)event->time + (2 * seconds + 1) * NS_PER_SEC;
}

static double ratio(double amount, double whole, double scale)
{
	return amount < 0 || whole <= 0 ? UNKNOWN : amount / whole * scale;
}

static double per_second(int64_t amount, const struct counters_event *counters)
{
	return ratio((double)amount, (double)counters->interval_ns, NS_PER_SEC);
}

static double percent_of_time(int64_t ns, const struct counters_event *counters)
{
	return ratio((double)ns, (double)counters->interval_ns, 100);
}

static double pool_growth(const struct history *history, const double *now, int64_t host_cpus)
{
	const struct reading *earlier =
		reading_at(history, MIN(history->count, POOL_GROWTH_READINGS) - 1);

	if (!earlier || earlier->figures[FIGURE_WORKERS] < 0 || now[FIGURE_WORKERS] < 0)
		return UNKNOWN;
	if (now[FIGURE_CPU_SHARE] >= SPARE_CPU_BELOW_PERCENT)
		return 0;
	/* Up to one for each CPU, the pool starts workers as soon as there is work. */
	return MAX(now[FIGURE_WORKERS] - MAX(earlier->figures[FIGURE_WORKERS], (double)host_cpus),
		   0);
}

static void read_usage(double *figures, const struct counters_event *counters, int64_t host_cpus)
{
	double cores = counters->cpu_limit_millicores > 0
			       ? (double)counters->cpu_limit_millicores / 1000
			       : (double)host_cpus;

	figures[FIGURE_CPU] = percent_of_time(counters->cpu_ns, counters);
	figures[FIGURE_CPU_LIMIT] = ratio((double)counters->cpu_limit_millicores, 1000, 100);
	figures[FIGURE_CPU_SHARE] = ratio(figures[FIGURE_CPU], cores, 1);
	figures[FIGURE_THROTTLED] = percent_of_time(counters->throttled_ns, counters);
	figures[FIGURE_RSS] = (double)counters->rss_bytes;
	figures[FIGURE_MEMORY_LIMIT] = (double)counters->memory_limit_bytes;
	figures[FIGURE_MEMORY_SHARE] =
		ratio((double)counters->cgroup_bytes, (double)counters->memory_limit_bytes, 100);
	figures[FIGURE_THREADS] = (double)counters->threads;
	figures[FIGURE_WORKERS] = (double)counters->pool_workers;
}

static void read_runtime(double *figures, const struct counters_event *counters)
{
	figures[FIGURE_GEN0] = per_second(counters->gc_count[0], counters);
	figures[FIGURE_GEN1] = per_second(counters->gc_count[1], counters);
	figures[FIGURE_GEN2] = per_second(counters->gc_count[2], counters);
	figures[FIGURE_GCS] =
		figures[FIGURE_GEN0] < 0
			? UNKNOWN
			: figures[FIGURE_GEN0] + figures[FIGURE_GEN1] + figures[FIGURE_GEN2];
	figures[FIGURE_PAUSED] = percent_of_time(counters->gc_pause_ns, counters);
	figures[FIGURE_EXCEPTIONS] = per_second(counters->exception_count, counters);
	figures[FIGURE_JITS] = per_second(counters->jit_count, counters);
	figures[FIGURE_JIT_SHARE] = percent_of_time(counters->jit_ns, counters);
	figures[FIGURE_LOCKS] = per_second(counters->lock_count, counters);
	figures[FIGURE_LOCK_WAIT] = per_second(counters->lock_wait_ns, counters);
}

static void read_collections(double *figures, struct history *history, const struct event *event)
{
	if (history->allocating_seconds > 0)
		figures[FIGURE_ALLOCATION] = history->allocated_bytes / history->allocating_seconds;
	else if ((double)event->time < history->allocation_known_until)
		figures[FIGURE_ALLOCATION] = history->allocation_rate;
	else
		figures[FIGURE_ALLOCATION] = UNKNOWN;
	figures[FIGURE_HEAP] = (double)history->heap_bytes;
	figures[FIGURE_LONGEST_PAUSE] =
		event->counters.gc_pause_ns < 0 ? UNKNOWN : (double)history->longest_pause_ns;
	history->allocated_bytes = history->allocating_seconds = 0;
	history->longest_pause_ns = 0;
}

void history__add_counters(struct history *history, const struct event *event, int64_t host_cpus)
{
	struct reading reading = { .interval_ns = event->counters.interval_ns };

	if (reading.interval_ns <= 0)
		return;
	read_usage(reading.figures, &event->counters, host_cpus);
	read_runtime(reading.figures, &event->counters);
	read_collections(reading.figures, history, event);
	reading.figures[FIGURE_POOL_GROWTH] = pool_growth(history, reading.figures, host_cpus);
	history->readings[history->count++ % HISTORY_LENGTH] = reading;
}

struct window {
	double weighted_sum, known_ns, largest;
};

static struct window look_back(const struct history *history, enum figure figure, int64_t ns)
{
	struct window window = { .largest = UNKNOWN };
	const struct reading *reading;
	/* Intervals are a little over or under a second. */
	double left_ns = (double)ns - NS_PER_SEC / 2.0;

	for (size_t age = 0; left_ns > 0 && (reading = reading_at(history, age)); age++) {
		double value = reading->figures[figure], interval_ns = (double)reading->interval_ns;

		left_ns -= interval_ns;
		if (value < 0)
			continue;
		window.weighted_sum += value * interval_ns;
		window.known_ns += interval_ns;
		window.largest = MAX(window.largest, value);
	}
	return window;
}

double history__figure(const struct history *history, enum figure figure, int64_t window_ns)
{
	struct window window;
	double mean;

	if (!history->count)
		return UNKNOWN;
	if (is_level[figure])
		return reading_at(history, 0)->figures[figure];
	if (figure == FIGURE_LONGEST_PAUSE)
		return look_back(history, figure, LONGEST_PAUSE_WINDOW_NS).largest;

	window = look_back(history, figure, window_ns);
	mean = ratio(window.weighted_sum, window.known_ns, 1);
	/* A pause counts when it ends, and throttling once for each CPU: both can pass 100. */
	return figure == FIGURE_PAUSED || figure == FIGURE_THROTTLED ? MIN(mean, 100) : mean;
}

void history__series(const struct history *history, enum figure figure, double *series,
		     size_t count)
{
	for (size_t age = 0; age < count; age++) {
		const struct reading *reading = reading_at(history, age);

		series[count - 1 - age] = reading ? reading->figures[figure] : UNKNOWN;
	}
}
