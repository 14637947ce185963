#include "user/proc/runtime_usage.h"

#include <errno.h>

#include "base/clock.h"
#include "clr/event_counts.h"
#include "clr/heap/loader.h"
#include "clr/library/thread_pool.h"
#include "clr/library/timers.h"
#include "user/proc/gc_commit.h"

/* A runtime takes a moment to start, and its threads can tear a reading now and then. */
#define FAILURES_BEFORE_REPORT 3
#define FIRST_READING_WAIT_NS (10 * NS_PER_MS)
/* A reading that took longer than this is spaced out, to take a hundredth of the time. */
#define CHEAP_NS (20 * NS_PER_MS)
#define COST_FACTOR 100

/* What must be read between two collections. Each is UNKNOWN if it could not be. */
struct reading {
	int64_t heap_bytes, heap_free_bytes, finalizer_queue, pool_queue, pool_completed, timers;
};

/* How far the runtime's totals rose in one interval. Each is UNKNOWN if it could not be read. */
struct changes {
	int64_t allocated_bytes, exceptions, lock_waits;
};

struct runtime_usage {
	struct clr_runtime *runtime;
	bool counts_events, has_found_events;
	struct event_counts events;

	struct gc_ranges ranges;
	struct gc_commit commit;
	struct reading reading;
	bool is_current; /* the process has not run since @reading */
	int64_t last_cost_ns, next_reading_ns;

	/* The totals that have been reported. UNKNOWN until there is one to measure from. */
	int64_t allocated_bytes, pool_completed, exceptions, lock_waits;
	uint32_t most_heaps;

	bool has_sought_hard_limit;
	uint64_t hard_limit; /* its address */
	int64_t heap_limit_bytes, assemblies;
	struct changes changes; /* the latest */

	const char *missing; /* a field that the class library lacks */
	int failures;
	struct clr_problem problem;
};

static const struct reading unknown_reading = {
	UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN
};

/* A total can dip for a moment, as when a thread hands its count over. The dip is not counted. */
static int64_t advance(int64_t *reported, int64_t total)
{
	int64_t before = *reported;

	if (total < 0)
		return UNKNOWN;
	*reported = MAX(before, total);
	return before == UNKNOWN ? UNKNOWN : *reported - before;
}

/* False if the reading was torn. A field that is missing stays so, and spoils only its figure. */
static bool ask(struct runtime_usage *usage, int64_t (*count)(struct clr_query *query),
		int64_t *answer)
{
	struct clr_query query = clr_query__over(&usage->runtime->types);
	int64_t value = count(&query);

	*answer = query.peek.failed || value < 0 ? UNKNOWN : value;
	usage->missing = query.missing ?: usage->missing;
	return *answer != UNKNOWN || query.missing;
}

static int64_t count_finalizer_queue(const struct gc_heap *gc)
{
	struct peek peek = { gc->memory };
	uint32_t heaps = gc_heap__count(gc, &peek);
	uint64_t count = 0, list;

	for (uint32_t heap = 0; heap < heaps; heap++)
		count += gc_heap__finalizer_queue(gc, &peek, heap, &list);
	return peek.failed ? UNKNOWN : (int64_t)count;
}

static bool read_between_collections(void *context)
{
	struct runtime_usage *usage = context;
	const struct gc_heap *gc = &usage->runtime->gc;
	struct reading *reading = &usage->reading;
	int64_t cost = clock__read(CLOCK_THREAD_CPUTIME_ID);
	bool is_whole = gc_heap__ranges(gc, &usage->ranges);

	usage->missing = NULL;
	reading->heap_bytes = is_whole ? (int64_t)gc_ranges__object_bytes(&usage->ranges) : UNKNOWN;
	reading->heap_free_bytes = is_whole ? (int64_t)usage->ranges.free_bytes : UNKNOWN;
	reading->finalizer_queue = count_finalizer_queue(gc);
	is_whole &= reading->finalizer_queue != UNKNOWN;
	is_whole &= ask(usage, thread_pool__pending, &reading->pool_queue);
	is_whole &= ask(usage, thread_pool__completed, &reading->pool_completed);
	is_whole &= ask(usage, timers__active, &reading->timers);

	/* One slow reading can be the machine's doing. */
	cost = clock__read(CLOCK_THREAD_CPUTIME_ID) - cost;
	if (MIN(cost, usage->last_cost_ns) > CHEAP_NS)
		usage->next_reading_ns = clock__monotonic() + cost * COST_FACTOR;
	usage->last_cost_ns = cost;
	return is_whole;
}

/* Returns 0, -EBUSY if there was no time for it, or -EIO if a part of it failed. */
static int take_reading(struct runtime_usage *usage, int64_t deadline_ns)
{
	struct gc_epoch epoch;
	int err = -EBUSY;

	if (clock__monotonic() >= usage->next_reading_ns)
		err = gc_heap__between_collections(&usage->runtime->gc, deadline_ns, &epoch,
						   read_between_collections, usage);
	if (err == -EBUSY)
		usage->reading = unknown_reading;
	usage->is_current = !err;
	return err;
}

/* The server GC retires heaps and revives them, and a revived one brings its old total along. */
static int64_t count_allocation(struct runtime_usage *usage)
{
	const struct gc_heap *gc = &usage->runtime->gc;
	struct peek peek = { gc->memory };
	uint32_t heaps = usage->most_heaps;
	uint64_t total = gc_heap__allocated_bytes(gc, &peek, &heaps);

	if (peek.failed)
		return UNKNOWN;
	if (usage->most_heaps && heaps > usage->most_heaps)
		usage->allocated_bytes = UNKNOWN;
	usage->most_heaps = heaps;
	return advance(&usage->allocated_bytes, (int64_t)total);
}

static void count_events(struct runtime_usage *usage, struct changes *changes)
{
	struct peek throws = { usage->runtime->memory }, locks = throws;
	int64_t exceptions, lock_waits;

	if (!usage->has_found_events)
		usage->events = event_counts__find(usage->runtime);
	usage->has_found_events = true;
	exceptions = event_counts__exceptions(&usage->events, &throws);
	lock_waits = event_counts__lock_waits(&usage->events, usage->runtime, &locks);

	if (usage->exceptions != UNKNOWN) /* the runtime's count has 32 bits */
		exceptions = usage->exceptions + (uint32_t)(exceptions - usage->exceptions);
	changes->exceptions = advance(&usage->exceptions, throws.failed ? UNKNOWN : exceptions);
	changes->lock_waits = advance(&usage->lock_waits, locks.failed ? UNKNOWN : lock_waits);
}

static struct changes count_changes(struct runtime_usage *usage)
{
	struct changes changes = { count_allocation(usage), UNKNOWN, UNKNOWN };

	if (usage->counts_events)
		count_events(usage, &changes);
	return changes;
}

/* What could be read last time cannot have changed in a process that has not run. */
static struct changes no_changes(struct changes last)
{
	return (struct changes){ MIN(last.allocated_bytes, 0), MIN(last.exceptions, 0),
				 MIN(last.lock_waits, 0) };
}

/* No collection moves these. An app can change the limit as it runs. */
static void read_unmoved(struct runtime_usage *usage)
{
	struct clr_runtime *runtime = usage->runtime;
	int64_t limit;

	if (!usage->has_sought_hard_limit)
		usage->hard_limit = gc_heap__find_hard_limit(&runtime->gc);
	usage->has_sought_hard_limit = true;
	limit = (int64_t)peek__u64(&(struct peek){ runtime->memory }, usage->hard_limit);
	usage->heap_limit_bytes = limit > 0 ? limit : UNKNOWN;
	usage->assemblies = clr_runtime__open(runtime, CLR_LOADER)
				    ? UNKNOWN
				    : (int64_t)loader__count(&runtime->types) ?: UNKNOWN;
}

static int fill_in(struct runtime_usage *usage, int64_t deadline_ns,
		   struct counters_event *counters)
{
	const struct reading *reading = &usage->reading;
	bool is_idle = usage->is_current && counters->cpu_ns == 0 &&
		       usage->changes.allocated_bytes != UNKNOWN;
	int err = is_idle ? 0 : take_reading(usage, deadline_ns);

	usage->changes = is_idle ? no_changes(usage->changes) : count_changes(usage);
	if (!is_idle)
		read_unmoved(usage);
	counters->heap_limit_bytes = usage->heap_limit_bytes;
	counters->assemblies = usage->assemblies;
	counters->heap_bytes = reading->heap_bytes;
	counters->heap_free_bytes = reading->heap_free_bytes;
	counters->finalizer_queue = reading->finalizer_queue;
	counters->pool_queue = reading->pool_queue;
	counters->timers = reading->timers;
	counters->pool_completed = advance(&usage->pool_completed, reading->pool_completed);
	counters->allocated_bytes = usage->changes.allocated_bytes;
	if (counters->exception_count == UNKNOWN)
		counters->exception_count = usage->changes.exceptions;
	if (counters->lock_count == UNKNOWN)
		counters->lock_count = usage->changes.lock_waits;
	return err;
}

static bool read_completed(void *context)
{
	struct runtime_usage *usage = context;

	return ask(usage, thread_pool__completed, &usage->reading.pool_completed);
}

/* Only the totals, to measure from: tracing waits for this, and the rest takes twice as long. */
static void read_baseline(struct runtime_usage *usage)
{
	struct gc_epoch epoch;

	usage->allocated_bytes = usage->pool_completed = UNKNOWN;
	usage->exceptions = usage->lock_waits = UNKNOWN;
	if (!gc_heap__between_collections(&usage->runtime->gc,
					  clock__monotonic() + FIRST_READING_WAIT_NS, &epoch,
					  read_completed, usage))
		usage->pool_completed = usage->reading.pool_completed;
	count_changes(usage);
}

struct runtime_usage *runtime_usage__new(struct clr_runtime *runtime, pid_t pid, bool counts_events)
{
	struct runtime_usage *usage = xcalloc(1, sizeof(*usage));

	usage->runtime = runtime;
	usage->counts_events = counts_events;
	usage->commit.pid = pid;
	/* One that is still starting has done nothing yet, so its totals start from zero. */
	if (!clr_runtime__open(runtime, CLR_HEAP))
		read_baseline(usage);
	return usage;
}

void runtime_usage__free(struct runtime_usage *usage)
{
	if (usage)
		vec__free(&usage->ranges.all);
	free(usage);
}

static const char *report_once(struct runtime_usage *usage, const char *cause, const char *detail)
{
	if (*usage->problem.text || !clr_runtime__exists(usage->runtime))
		return NULL;
	clr_problem__set(&usage->problem, "cannot read them: %s%s", cause, detail);
	return usage->problem.text;
}

const char *runtime_usage__read(struct runtime_usage *usage, int64_t deadline_ns,
				struct counters_event *counters)
{
	struct clr_runtime *runtime = usage->runtime;
	int err = clr_runtime__open(runtime, CLR_HEAP);

	if (err == -EAGAIN && ++usage->failures < FAILURES_BEFORE_REPORT)
		return NULL;
	if (err)
		return report_once(usage, clr_runtime__explain(runtime, CLR_HEAP, err), "");

	err = fill_in(usage, deadline_ns, counters);
	counters->gc_committed_bytes = gc_commit__measure(
		&usage->commit, &runtime->gc,
		counters->heap_bytes == UNKNOWN ? NULL : &usage->ranges, counters->anon_bytes);
	usage->failures = err == -EIO ? usage->failures + 1 : 0;
	if (usage->failures >= FAILURES_BEFORE_REPORT)
		return report_once(usage, "its heap is not laid out as clrbpf expects", "");
	return !err && usage->missing
		       ? report_once(usage, "its class library has no ", usage->missing)
		       : NULL;
}
