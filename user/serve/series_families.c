/* The families that have a series for each process. Dashboards depend on these names. */
#include "user/model/counters.h"
#include "user/serve/series.h"

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define GENERATION(name) "gc_heap_generation=\"" name "\""
#define YOUNG_TO_OLD GENERATION("gen0"), GENERATION("gen1"), GENERATION("gen2")
#define ALL_HEAPS LABELS(YOUNG_TO_OLD, GENERATION("loh"), GENERATION("poh"))
#define AT(member) offsetof(struct series, member)

struct column;
typedef void (*write_fn)(const struct column *column, const struct series *series, FILE *out);

struct column {
	struct family family;
	write_fn write;
	size_t offset;
	const char *const *labels; /* one for each number, where several lie at @offset */
};

static const void *cell(const struct column *column, const struct series *series)
{
	return (const char *)series + column->offset;
}

static void numbers(const struct column *column, const struct series *series, FILE *out)
{
	const int64_t *values = cell(column, series);

	if (!column->labels)
		family__write(&column->family, out, series->labels, NULL, *values);
	for (size_t i = 0; column->labels && column->labels[i]; i++)
		family__write(&column->family, out, series->labels, column->labels[i], values[i]);
}

static void collections(const struct column *column, const struct series *series, FILE *out)
{
	numbers(column, series, out);
	if (series->counters.gc_unclassified > 0)
		family__write(&column->family, out, series->labels, GENERATION("unknown"),
			      series->counters.gc_unclassified);
}

static void allocated(const struct column *column, const struct series *series, FILE *out)
{
	family__write(&column->family, out, series->labels, NULL,
		      counters__allocated(&series->counters, series->gc_allocated_bytes));
}

static void pauses(const struct column *column, const struct series *series, FILE *out)
{
	if (series->counters.gc_pause_ns != UNKNOWN)
		family__write_durations(&column->family, out, series->labels, &series->pauses);
}

static void lock_waits(const struct column *column, const struct series *series, FILE *out)
{
	if (series->counters.lock_wait_ns != UNKNOWN)
		family__write_durations(&column->family, out, series->labels, &series->lock_waits);
}

/* A tally, with the name of its label as the column's only one. */
static void counts(const struct column *column, const struct series *series, FILE *out)
{
	family__write_counts(&column->family, out, series->labels, column->labels[0],
			     cell(column, series));
}

/* Until a collection gives the heap's size, anonymous memory cannot be split. */
static void memory_split(const struct column *column, const struct series *series, FILE *out)
{
	const struct counters_event *now = &series->counters;
	const struct family *family = &column->family;
	int64_t heap = MIN(MAX(now->gc_committed_bytes, series->last_gc.heap_after_bytes),
			   now->anon_bytes);

	if (heap == UNKNOWN) {
		family__write(family, out, series->labels, "kind=\"anon\"", now->anon_bytes);
	} else {
		family__write(family, out, series->labels, "kind=\"gc_heap\"", heap);
		family__write(family, out, series->labels, "kind=\"other_anon\"",
			      now->anon_bytes - heap);
	}
	family__write(family, out, series->labels, "kind=\"file\"", now->file_bytes);
	family__write(family, out, series->labels, "kind=\"tmpfs\"",
		      counters__tmpfs_bytes(now, now->shmem_bytes));
	family__write(family, out, series->labels, "kind=\"code\"",
		      MIN(now->shared_code_bytes, now->shmem_bytes));
}

static void info(const struct column *column, const struct series *series, FILE *out)
{
	const struct process *process = series->process;
	char *more = NULL;

	labels__add(&more, "runtime", process->runtime);
	labels__add(&more, "gc_mode", enum__name(gc_mode_names, process->gc_mode));
	labels__add(&more, "traceable", process->traceable ? "true" : "false");
	labels__add(&more, "reason", process->reason);
	family__write(&column->family, out, series->labels, more, 1);
	free(more);
}

/* clang-format off */
static const struct column columns[] = {
	/* Named by OpenTelemetry's conventions for .NET. */
	{ { "dotnet_gc_collections_total", METRIC_COUNTER,
	    "Collections, each under the oldest generation that it collected." },
	  collections, AT(counters.gc_count), LABELS(YOUNG_TO_OLD) },
	{ { "dotnet_gc_pause_time_seconds_total", METRIC_COUNTER, "Time paused for GC." },
	  numbers, AT(counters.gc_pause_ns) },
	{ { "dotnet_gc_heap_total_allocated_bytes_total", METRIC_COUNTER, "Bytes allocated." },
	  allocated },
	{ { "dotnet_gc_last_collection_heap_size_bytes", METRIC_GAUGE,
	    "Heap size after the last collection, fragmentation included." },
	  numbers, AT(last_gc.size_bytes), ALL_HEAPS },
	{ { "dotnet_gc_last_collection_heap_fragmentation_size_bytes", METRIC_GAUGE,
	    "Free space within the heap after the last collection." },
	  numbers, AT(last_gc.fragmentation_bytes), ALL_HEAPS },
	{ { "dotnet_gc_last_collection_memory_committed_size_bytes", METRIC_GAUGE,
	    "Memory committed to the GC heap." },
	  numbers, AT(counters.gc_committed_bytes) },
	{ { "dotnet_jit_compiled_methods_total", METRIC_COUNTER, "Methods compiled." },
	  numbers, AT(counters.jit_count) },
	{ { "dotnet_jit_compilation_time_seconds_total", METRIC_COUNTER, "Time spent compiling." },
	  numbers, AT(counters.jit_ns) },
	{ { "dotnet_exceptions_total", METRIC_COUNTER, "Throws, rethrows included." },
	  counts, AT(exceptions), LABELS("error_type") },
	{ { "dotnet_monitor_lock_contentions_total", METRIC_COUNTER, "Waits for a Monitor or a Lock." },
	  numbers, AT(counters.lock_count) },
	{ { "dotnet_thread_pool_queue_length", METRIC_GAUGE,
	    "Work items that wait for a thread-pool thread." },
	  numbers, AT(counters.pool_queue) },
	{ { "dotnet_thread_pool_work_item_count_total", METRIC_COUNTER,
	    "Work items that the thread pool completed." },
	  numbers, AT(counters.pool_completed) },
	{ { "dotnet_process_cpu_time_seconds_total", METRIC_COUNTER, "CPU time, user and system." },
	  numbers, AT(counters.cpu_ns) },
	{ { "dotnet_process_memory_working_set_bytes", METRIC_GAUGE, "Resident memory." },
	  numbers, AT(counters.rss_bytes) },

	/* What those conventions lack. */
	{ { "dotnet_process_info", METRIC_GAUGE, "A running .NET process, and whether it is traced." },
	  info },
	{ { "dotnet_gc_heap_bytes", METRIC_GAUGE, "Objects on the GC heap now, garbage included." },
	  numbers, AT(counters.heap_bytes) },
	{ { "dotnet_gc_heap_limit_bytes", METRIC_GAUGE, "The GC's hard limit." },
	  numbers, AT(counters.heap_limit_bytes) },
	{ { "dotnet_gc_finalizer_queue_length", METRIC_GAUGE,
	    "Dead objects that wait for their finalizer." },
	  numbers, AT(counters.finalizer_queue) },
	{ { "dotnet_gc_pause_duration_seconds", METRIC_HISTOGRAM, "Length of each GC pause." },
	  pauses },
	{ { "dotnet_gc_pause_cause_seconds_total", METRIC_COUNTER, "Where the time of pauses went; estimated while they are short." },
	  numbers, AT(cause_ns),
	  LABELS("cause=\"suspend\"", "cause=\"work\"", "cause=\"cpu_wait\"",
		 "cause=\"throttled\"", "cause=\"fault\"", "cause=\"other\"") },
	{ { "dotnet_monitor_lock_wait_time_seconds_total", METRIC_COUNTER,
	    "Time spent in contended Monitor waits." },
	  numbers, AT(counters.lock_wait_ns) },
	{ { "dotnet_monitor_lock_wait_duration_seconds", METRIC_HISTOGRAM,
	    "Length of each contended Monitor wait that was seen singly." },
	  lock_waits },
	{ { "dotnet_deadlocked_threads", METRIC_GAUGE,
	    "Threads in a cycle of waits for Monitors and Locks." },
	  numbers, AT(counters.deadlocked_threads) },
	{ { "dotnet_http_requests_in_flight", METRIC_GAUGE, "Requests that Kestrel is serving." },
	  numbers, AT(counters.requests_in_flight) },
	{ { "dotnet_http_route_requests_in_flight", METRIC_GAUGE,
	    "Requests in flight at the last look, by route." },
	  counts, AT(chains.routes), LABELS("http_route") },
	{ { "dotnet_http_oldest_request_age_seconds", METRIC_GAUGE,
	    "Age of the oldest request in flight at the last look." },
	  numbers, AT(chains.oldest_request_ns) },
	{ { "dotnet_async_calls_pending", METRIC_GAUGE,
	    "Chains of async calls at the last look, by what they wait for." },
	  counts, AT(chains.waits), LABELS("wait") },
	{ { "dotnet_async_method_calls_pending", METRIC_GAUGE,
	    "The same, by the app's innermost method." },
	  counts, AT(chains.methods), LABELS("method") },
	{ { "dotnet_process_memory_bytes", METRIC_GAUGE, "Resident memory, by what it holds." },
	  memory_split },
	{ { "dotnet_process_run_queue_seconds_total", METRIC_COUNTER,
	    "Time that its threads were ready but had no CPU." },
	  numbers, AT(counters.run_queue_ns) },
	{ { "dotnet_process_major_faults_total", METRIC_COUNTER, "Page faults that needed I/O." },
	  numbers, AT(counters.major_faults) },
	{ { "dotnet_process_threads", METRIC_GAUGE, "Threads." },
	  numbers, AT(counters.threads) },
	{ { "dotnet_process_open_files", METRIC_GAUGE, "Open file descriptors, sockets included." },
	  numbers, AT(counters.open_files) },
	{ { "dotnet_process_open_files_limit", METRIC_GAUGE, "Its limit on file descriptors." },
	  numbers, AT(counters.open_files_limit) },
	{ { "dotnet_assemblies", METRIC_GAUGE, "Loaded assemblies, emitted ones included." },
	  numbers, AT(counters.assemblies) },
	{ { "dotnet_thread_pool_workers", METRIC_GAUGE, "Thread-pool workers." },
	  numbers, AT(counters.pool_workers) },
	/* Their name is dotnet_timer_count, but promtool allows _count only on a histogram. */
	{ { "dotnet_timers", METRIC_GAUGE, "Active timers." },
	  numbers, AT(counters.timers) },
	{ { "dotnet_cgroup_throttled_seconds_total", METRIC_COUNTER,
	    "Time that its cgroup, or a parent, was throttled." },
	  numbers, AT(counters.throttled_ns) },
	{ { "dotnet_cgroup_memory_working_set_bytes", METRIC_GAUGE,
	    "Working set of the cgroup that limits it." },
	  numbers, AT(counters.cgroup_bytes) },
	{ { "dotnet_cgroup_memory_limit_bytes", METRIC_GAUGE, "Tightest cgroup memory limit." },
	  numbers, AT(counters.memory_limit_bytes) },
};
/* clang-format on */

void series__write_all(const struct series *all, FILE *out)
{
	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++) {
		family__write_header(&column->family, out);
		for (const struct series *series = all; series; series = series->hh.next) {
			/* After an exit, counters stay for a last scrape, and gauges go. */
			if (series->exited == UNKNOWN || column->family.type != METRIC_GAUGE)
				column->write(column, series, out);
		}
	}
}
