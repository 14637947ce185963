#include "user/serve/series.h"

#include <inttypes.h>

#include "user/model/counters.h"

static void describe(struct series *series, const struct process *process)
{
	const struct process *earlier = series->process;
	char *labels = NULL;

	labels__add(&labels, "app", process->name[0] ? process->name : "?");
	labels__add(&labels, "container", process->container);
	labels__add(&labels, "namespace", process->namespace);
	labels__add(&labels, "pod", process->pod);
	labels__add(&labels, "unit", process->unit);

	free(series->labels);
	free(series->app_labels);
	series->labels = xasprintf("%s,pid=\"%" PRId64 "\"", labels, process->pid);
	series->app_labels = labels;
	series->process = process__ref(process);
	process__unref(earlier);
}

struct series *series__new(const struct process *process)
{
	struct series *series = xcalloc(1, sizeof(*series));

	series->id = process->id;
	series->exited = UNKNOWN;
	series->counters = counters__unknown();
	series->last_gc = event__make(EVENT_GC, 0, NULL).gc;
	series->gc_allocated_bytes = UNKNOWN;
	for (size_t i = 0; i < PAUSE_CAUSE_COUNT; i++)
		series->cause_ns[i] = UNKNOWN;
	series->exceptions = label_counts__make();
	series->traffic = traffic_series__make();
	series->chains = chain_series__make();
	describe(series, process);
	return series;
}

void series__free(struct series *series)
{
	process__unref(series->process);
	tally__free(&series->exceptions);
	traffic_series__free(&series->traffic);
	chain_series__free(&series->chains);
	free(series->labels);
	free(series->app_labels);
	free(series);
}

static void add_causes(struct series *series, const struct pause_event *pause)
{
	const int64_t parts[PAUSE_CAUSE_COUNT] = {
		[CAUSE_SUSPEND] = pause->suspend_ns,   [CAUSE_WORK] = pause->work_ns,
		[CAUSE_CPU_WAIT] = pause->cpu_wait_ns, [CAUSE_THROTTLED] = pause->throttled_ns,
		[CAUSE_FAULT] = pause->fault_ns,       [CAUSE_OTHER] = pause->other_ns,
	};

	for (size_t i = 0; i < PAUSE_CAUSE_COUNT; i++)
		series->cause_ns[i] = aggregate(AGGREGATE_SUM, series->cause_ns[i], parts[i]);
}

static void add_counters(struct series *series, const struct counters_event *counters,
			 uint32_t subjects)
{
	counters__add(&series->counters, counters);

	/* So that the types always add up to the kernel's total. */
	if (counters->exception_count >= 0)
		label_counts__add(&series->exceptions, LABEL_OTHER,
				  MAX(counters->exception_count - series->typed_throws, 0));
	series->typed_throws = MAX(series->typed_throws - MAX(counters->exception_count, 0), 0);

	/* rate() sees a counter's first rise only if it was there, at zero, before. */
	if (counters->gc_pause_ns < 0)
		return;
	if (series->counters.gc_unclassified <= 0)
		series->gc_allocated_bytes = MAX(series->gc_allocated_bytes, 0);
	if (subjects & SUBJECT_PAUSES)
		add_causes(series, &(struct pause_event){ 0 });
}

static void add_gc(struct series *series, const struct event *event)
{
	struct time_span pauses[2];
	size_t count = gc_event__pauses(event, pauses);

	for (size_t i = 0; i < count; i++)
		durations__add(&series->pauses, pauses[i].duration_ns);
	series->gc_allocated_bytes =
		aggregate(AGGREGATE_SUM, series->gc_allocated_bytes, event->gc.allocated_bytes);
	if (event->gc.size_bytes[0] != UNKNOWN)
		series->last_gc = event->gc;
}

void series__add(struct series *series, const struct event *event, uint32_t subjects)
{
	traffic_series__add(&series->traffic, event);
	chain_series__add(&series->chains, event);
	switch (event->kind) {
	case EVENT_PROCESS:
		describe(series, event->process);
		break;
	case EVENT_COUNTERS:
		add_counters(series, &event->counters, subjects);
		break;
	case EVENT_THROWS:
		label_counts__add(&series->exceptions, event->throws.type, event->throws.count);
		total__add(&series->typed_throws, event->throws.count);
		break;
	case EVENT_GC:
		add_gc(series, event);
		break;
	case EVENT_PAUSE:
		add_causes(series, &event->pause);
		break;
	case EVENT_LOCK:
		durations__add(&series->lock_waits, event->lock.wait_ns);
		break;
	case EVENT_EXIT:
		series->exited = event->time;
		break;
	default:
		break;
	}
}
