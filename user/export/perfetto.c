/* The Chrome trace event format, which Perfetto and chrome://tracing open. One event a line. */
#include "user/export/format.h"
#include "user/export/numbering.h"
#include "user/model/event_json.h"

/* Above any real pid or tid. */
#define FIRST_MADE_UP_ID (1 << 23)
#define US_DECIMALS 3

struct perfetto {
	struct json json;
	uint64_t kinds;
	int64_t start;
	struct numbering processes; /* by id */
	struct numbering pids;
	VEC(int64_t) shown_pids; /* by the number of the process */
};

/* Where in the trace an event goes. */
struct track {
	int64_t pid, tid;
};

static void begin_event(struct perfetto *trace, const char *phase, const char *name,
			struct track track, int64_t time)
{
	struct json *json = &trace->json;

	fputs(json->needs_comma ? ",\n" : "\n", json->out);
	json->needs_comma = false;
	json__begin_object(json, NULL);
	json__string(json, "ph", phase);
	json__string(json, "name", name ?: "[unknown]");
	json__int(json, "pid", track.pid);
	json__int(json, "tid", track.tid);
	json__fixed(json, "ts", MAX(time - trace->start, 0), US_DECIMALS);
}

static bool is_known(const struct field *field, const struct event *event)
{
	if (field__is_number(field))
		return *field__number(field, event) >= 0;
	return field->type == FIELD_STACK ? event->stack != NULL
					  : *field__text(field, event) != NULL;
}

static void end_with_fields(struct perfetto *trace, const struct event *event)
{
	const struct schema *schema = event__schema(event->kind);

	json__string(&trace->json, "cat", schema->name);
	json__begin_object(&trace->json, "args");
	schema_for_each(field, schema)
		if (is_known(field, event))
			event_json__field(&trace->json, field, event);
	json__end_object(&trace->json);
	json__end_object(&trace->json);
}

static void name_track(struct perfetto *trace, const char *what, struct track track,
		       const char *name)
{
	begin_event(trace, "M", what, track, 0);
	json__begin_object(&trace->json, "args");
	json__string(&trace->json, "name", name);
	json__end_object(&trace->json);
	json__end_object(&trace->json);
}

/* A track of the process for what belongs to none of its threads. It is named on first use. */
static struct track runtime_track(struct perfetto *trace, const struct process *process)
{
	char label[PROFILE_LABEL_SIZE];
	struct track track;
	size_t number;

	if (!process)
		return (struct track){};
	number = numbering__of(&trace->processes, &process->id, sizeof(process->id));
	track.tid = FIRST_MADE_UP_ID + (int64_t)number;
	if (number < trace->shown_pids.count)
		return (struct track){ trace->shown_pids.items[number], track.tid };

	/* A trace has one name for each pid, so a pid that was used before is made up too. */
	track.pid = numbering__find(&trace->pids, &process->pid, sizeof(process->pid)) < 0
			    ? process->pid
			    : track.tid;
	numbering__of(&trace->pids, &process->pid, sizeof(process->pid));
	vec__push(&trace->shown_pids, track.pid);
	name_track(trace, "process_name", track,
		   track.pid == process->pid ? process->name
					     : profile__process_label(label, process));
	name_track(trace, "thread_name", track, "runtime");
	return track;
}

static struct track thread_track(struct perfetto *trace, const struct event *event)
{
	struct track track = runtime_track(trace, event->process);

	return event->tid > 0 ? (struct track){ track.pid, event->tid } : track;
}

static void write_slice(struct perfetto *trace, const struct event *event, const char *name,
			struct track track, struct time_span span)
{
	begin_event(trace, "X", name, track, span.start);
	json__fixed(&trace->json, "dur", MAX(span.duration_ns, 0), US_DECIMALS);
	end_with_fields(trace, event);
}

static void write_on_thread(struct perfetto *trace, const struct event *event, const char *name,
			    int64_t duration_ns)
{
	write_slice(trace, event, name, thread_track(trace, event),
		    (struct time_span){ event->time, duration_ns });
}

static void write_instant(struct perfetto *trace, const struct event *event, const char *name)
{
	begin_event(trace, "i", name, thread_track(trace, event), event->time);
	json__string(&trace->json, "s", event->tid > 0 ? "t" : event->process ? "p" : "g");
	end_with_fields(trace, event);
}

/* Leaves out the values that are unknown, and the counter if the first is. */
static void write_counter(struct perfetto *trace, const struct event *event, const char *name,
			  int64_t time, const char *const *keys, const int64_t *values)
{
	if (values[0] < 0)
		return;
	begin_event(trace, "C", name, runtime_track(trace, event->process), time);
	json__begin_object(&trace->json, "args");
	for (size_t i = 0; keys[i]; i++)
		if (values[i] >= 0)
			json__int(&trace->json, keys[i], values[i]);
	json__end_object(&trace->json);
	json__end_object(&trace->json);
}

static void write_gc(struct perfetto *trace, const struct event *event)
{
	static const char *const generations[] = { "gen0", "gen1", "gen2", "loh", "poh", NULL };
	struct time_span pauses[2];
	size_t count = gc_event__pauses(event, pauses);
	int64_t end = event->time;
	char name[64];

	snprintf(name, sizeof(name), "GC pause: gen%lld%s", (long long)event->gc.generation,
		 event->gc.kind == GC_BACKGROUND ? ", background" : "");
	/* The thread that started a background collection has moved on by its second pause. */
	for (size_t i = 0; i < count; i++)
		write_slice(trace, event, name,
			    pauses[i].start == event->time ? thread_track(trace, event)
							   : runtime_track(trace, event->process),
			    pauses[i]);
	total__add(&end, MAX(event->gc.duration_ns, event->gc.pause_ns));
	write_counter(trace, event, "GC heap bytes", end, generations, event->gc.size_bytes);
}

static void write_counters(struct perfetto *trace, const struct event *event)
{
	const struct counters_event *counters = &event->counters;
	int64_t end = event->time;

	total__add(&end, counters->interval_ns);
	write_counter(trace, event, "Memory", end, (const char *[]){ "rss_bytes", NULL },
		      &counters->rss_bytes);
	if (counters->cpu_ns >= 0 && counters->interval_ns > 0)
		write_counter(
			trace, event, "CPU", event->time, (const char *[]){ "percent", NULL },
			(int64_t[]){ counters->cpu_ns / MAX(counters->interval_ns / 100, 1) });
}

static void handle(void *writer, const struct event *event)
{
	struct perfetto *trace = writer;

	if (event->kind == EVENT_HOST)
		trace->start = event->time;
	if (!(trace->kinds & 1ULL << event->kind))
		return;
	switch (event->kind) {
	case EVENT_PROCESS:
		runtime_track(trace, event->process);
		break;
	case EVENT_GC:
		write_gc(trace, event);
		break;
	case EVENT_COUNTERS:
		write_counters(trace, event);
		break;
	case EVENT_JIT:
		write_on_thread(trace, event, event->jit.method, event->jit.duration_ns);
		break;
	case EVENT_LOCK:
		write_on_thread(trace, event, "Lock wait", event->lock.wait_ns);
		break;
	case EVENT_EXCEPTION:
		write_instant(trace, event, event->exception.type);
		break;
	case EVENT_PAUSE:
		write_instant(trace, event, "pause anatomy");
		break;
	case EVENT_HOST:
	case EVENT_LOST:
	case EVENT_EXIT:
		write_instant(trace, event, event__schema(event->kind)->name);
		break;
	default: /* Off-CPU samples too: each sums many waits, so it is no slice of time. */
		break;
	}
}

static void *begin(FILE *out, uint64_t kinds)
{
	struct perfetto *trace = xcalloc(1, sizeof(*trace));

	*trace = (struct perfetto){ { out }, kinds };
	json__begin_object(&trace->json, NULL);
	json__string(&trace->json, "displayTimeUnit", "ms");
	json__begin_array(&trace->json, "traceEvents");
	return trace;
}

static const char *end(void *writer)
{
	struct perfetto *trace = writer;

	json__end_array(&trace->json);
	json__begin_object(&trace->json, "otherData");
	json__string(&trace->json, "start", units__rfc3339(trace->start).text);
	json__end_object(&trace->json);
	json__end_line(&trace->json);
	numbering__free(&trace->processes);
	numbering__free(&trace->pids);
	vec__free(&trace->shown_pids);
	free(trace);
	return NULL;
}

const struct event_format perfetto_format = {
	"perfetto", { ".json", ".perfetto", ".trace" }, begin, handle, end,
};
