#include "user/tui/history.h"

#define LONGEST_PAUSE_WINDOW_NS (60 * NS_PER_SEC)
#define PERCENT_PER_NS (100.0 / NS_PER_SEC)

/* The figures that are one counter: a level as it is, and a sum for each second, times @scale. */
static const struct {
	size_t offset;
	double scale;
} sources[FIGURE_COUNT] = {
	[FIGURE_CPU] = { COUNTER_AT(cpu_ns), PERCENT_PER_NS },
	[FIGURE_CPU_SHARE] = { COUNTER_AT(cpu_ns) },
	[FIGURE_CPU_LIMIT] = { COUNTER_AT(cpu_limit_millicores), 0.1 },
	[FIGURE_THROTTLED] = { COUNTER_AT(throttled_ns), PERCENT_PER_NS },
	[FIGURE_RSS] = { COUNTER_AT(rss_bytes), 1 },
	[FIGURE_MEMORY_LIMIT] = { COUNTER_AT(memory_limit_bytes), 1 },
	[FIGURE_HEAP] = { COUNTER_AT(heap_bytes), 1 },
	[FIGURE_ALLOCATION] = { COUNTER_AT(allocated_bytes), 1 },
	[FIGURE_PAUSED] = { COUNTER_AT(gc_pause_ns), PERCENT_PER_NS },
	[FIGURE_EXCEPTIONS] = { COUNTER_AT(exception_count), 1 },
	[FIGURE_JITS] = { COUNTER_AT(jit_count), 1 },
	[FIGURE_LOCKS] = { COUNTER_AT(lock_count), 1 },
	[FIGURE_LOCK_WAIT] = { COUNTER_AT(lock_wait_ns), 1 },
	[FIGURE_THREADS] = { COUNTER_AT(threads), 1 },
	[FIGURE_WORKERS] = { COUNTER_AT(pool_workers), 1 },
	[FIGURE_POOL_QUEUE] = { COUNTER_AT(pool_queue), 1 },
	[FIGURE_WORK_ITEMS] = { COUNTER_AT(pool_completed), 1 },
	[FIGURE_TIMERS] = { COUNTER_AT(timers), 1 },
	[FIGURE_FINALIZER_QUEUE] = { COUNTER_AT(finalizer_queue), 1 },
	[FIGURE_OPEN_FILES] = { COUNTER_AT(open_files), 1 },
	[FIGURE_IN_FLIGHT] = { COUNTER_AT(requests_in_flight), 1 },
	[FIGURE_REQUESTS] = { COUNTER_AT(request_count), 1 },
	[FIGURE_REQUEST_ERRORS] = { COUNTER_AT(request_errors), 1 },
};

void history__init(struct history *history, int64_t host_cpus)
{
	*history = (struct history){ .host_cpus = host_cpus,
				     .heap_bytes = UNKNOWN,
				     .allocation_rate = UNKNOWN };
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

/* The rate of the collections since the last reading, else of the latest, over this interval. */
static int64_t allocated_by_collections(const struct history *history, const struct event *event)
{
	double rate = history->allocation_rate;

	if (history->allocating_seconds > 0)
		rate = history->allocated_bytes / history->allocating_seconds;
	else if ((double)event->time >= history->allocation_known_until)
		return UNKNOWN;
	return (int64_t)MIN(rate * (double)event->counters.interval_ns / NS_PER_SEC + 0.5, 9e18);
}

void history__add_counters(struct history *history, const struct event *event)
{
	struct reading reading = { event->counters, history->longest_pause_ns };
	struct counters_event *counters = &reading.counters;

	if (counters->interval_ns <= 0)
		return;
	counters->neighbour = NULL;
	if (counters->heap_bytes == UNKNOWN)
		counters->heap_bytes = history->heap_bytes;
	counters->allocated_bytes =
		counters__allocated(counters, allocated_by_collections(history, event));
	if (counters->gc_pause_ns == UNKNOWN)
		reading.longest_pause_ns = UNKNOWN;
	history->readings[history->count++ % HISTORY_LENGTH] = reading;
	history->allocated_bytes = history->allocating_seconds = 0;
	history->longest_pause_ns = 0;
}

static double ratio(double amount, double whole, double scale)
{
	return amount < 0 || whole <= 0 ? UNKNOWN : amount / whole * scale;
}

static double per_second(int64_t amount, const struct counters_event *counters)
{
	return ratio((double)amount, (double)counters->interval_ns, NS_PER_SEC);
}

static bool is_level(enum figure figure)
{
	return figure == FIGURE_MEMORY_SHARE ||
	       (sources[figure].scale &&
		counters__field(sources[figure].offset)->aggregation != AGGREGATE_SUM);
}

static double figure_of(const struct history *history, const struct reading *reading,
			enum figure figure)
{
	const struct counters_event *counters = &reading->counters;
	int64_t amount = *counters__at(counters, sources[figure].offset);
	int64_t millicores = counters->cpu_limit_millicores;

	switch (figure) {
	case FIGURE_CPU_SHARE:
		return ratio(
			figure_of(history, reading, FIGURE_CPU),
			millicores > 0 ? (double)millicores / 1000 : (double)history->host_cpus, 1);
	case FIGURE_MEMORY_SHARE:
		return ratio((double)counters->cgroup_bytes, (double)counters->memory_limit_bytes,
			     100);
	case FIGURE_GCS:
		return per_second(counters__gcs(counters), counters);
	case FIGURE_GEN0:
	case FIGURE_GEN1:
	case FIGURE_GEN2:
		return per_second(counters__gcs_of(counters, (int)(figure - FIGURE_GEN0)),
				  counters);
	case FIGURE_LONGEST_PAUSE:
		return (double)reading->longest_pause_ns;
	default:
		return ratio(is_level(figure) ? (double)amount : per_second(amount, counters), 1,
			     sources[figure].scale);
	}
}

/* How many of the latest readings make up about @ns. */
static size_t readings_in(const struct history *history, int64_t ns)
{
	const struct reading *reading;
	size_t count = 0;

	/* Intervals are a little over or under a second. */
	for (ns -= NS_PER_SEC / 2; ns > 0 && (reading = reading_at(history, count)); count++)
		ns -= reading->counters.interval_ns;
	return count;
}

static int64_t longest_pause_ns(const struct history *history)
{
	int64_t longest = UNKNOWN;

	for (size_t age = readings_in(history, LONGEST_PAUSE_WINDOW_NS); age--;)
		longest = MAX(longest, reading_at(history, age)->longest_pause_ns);
	return longest;
}

static void add_counter(struct counters_event *sum, const struct counters_event *more,
			size_t offset)
{
	*counters__at(sum, offset) =
		aggregate(AGGREGATE_SUM, *counters__at(sum, offset), *counters__at(more, offset));
}

/* Only what @figure is made of, since each frame asks for a dozen figures of every process. */
static void add_counters_of(enum figure figure, struct counters_event *sum,
			    const struct counters_event *more)
{
	add_counter(sum, more, COUNTER_AT(interval_ns));
	if (figure != FIGURE_GCS) {
		add_counter(sum, more, sources[figure].offset);
		return;
	}
	add_counter(sum, more, COUNTER_AT(gc_unclassified));
	for (size_t i = 0; i < ARRAY_SIZE(sum->gc_count); i++)
		add_counter(sum, more, COUNTER_AT(gc_count) + i * sizeof(*sum->gc_count));
}

/* Over about @ns of the latest readings, less those that do not know @figure. */
static double mean_rate(const struct history *history, enum figure figure, int64_t ns)
{
	/* A second of collections without a generation must not drop out, and leave zeroes. */
	enum figure known = figure >= FIGURE_GEN0 && figure <= FIGURE_GEN2 ? FIGURE_GCS : figure;
	size_t count = readings_in(history, ns), summed = 0;
	struct reading sum;

	for (size_t age = 0; age < count; age++) {
		const struct reading *reading = reading_at(history, age);

		if (figure_of(history, reading, known) < 0)
			continue;
		if (summed++)
			add_counters_of(known, &sum.counters, &reading->counters);
		else
			sum = *reading;
	}
	return summed ? figure_of(history, &sum, figure) : UNKNOWN;
}

double history__figure(const struct history *history, enum figure figure, int64_t window_ns)
{
	double mean;

	if (!history->count)
		return UNKNOWN;
	if (is_level(figure))
		return figure_of(history, reading_at(history, 0), figure);
	if (figure == FIGURE_LONGEST_PAUSE)
		return (double)longest_pause_ns(history);
	mean = mean_rate(history, figure, window_ns);
	/* A pause counts when it ends, and throttling once for each CPU: both can pass 100. */
	return figure == FIGURE_PAUSED || figure == FIGURE_THROTTLED ? MIN(mean, 100) : mean;
}

void history__series(const struct history *history, enum figure figure, double *series,
		     size_t count)
{
	for (size_t age = 0; age < count; age++) {
		const struct reading *reading = reading_at(history, age);

		series[count - 1 - age] = reading ? figure_of(history, reading, figure) : UNKNOWN;
	}
}
