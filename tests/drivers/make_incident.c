/*
 * Usage: make_incident FILE SECONDS [slower]
 *
 * Records three made-up apps, with 1,000 events in each second, and prints their totals. The stacks
 * share their roots and fan out, as real ones do. "checkout" is in Early() for the first half and
 * in Late() after it. With "slower" it throws and pauses twice as much, and "search" is "mailer".
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "user/model/source.h"
#include "user/store/recorder.h"

#define START (1767225600 * NS_PER_SEC)
#define APPS 3
#define EVENTS_A_SECOND 1000
#define SHARED_FRAMES 16
#define BRANCHING_FRAMES 18
#define MIB (1 << 20)
#define HOSTILE "=1+1</script><img src=x onerror=alert(1)><!--\"\033[2J;@x\n\xff"

struct app {
	struct process *process;
	struct counters_event counters;
	int64_t collections;
};

struct incident {
	struct event_sink sink;
	int64_t seconds, cost;
	uint64_t random;
	int64_t samples, collections, pause_ns, throws;
};

static uint64_t roll(struct incident *incident, uint64_t sides)
{
	incident->random = incident->random * 6364136223846793005 + 1442695040888963407;
	return (incident->random >> 33) % sides;
}

static bool is_late(const struct incident *incident, const struct event *event)
{
	return event->time - START >= incident->seconds * NS_PER_SEC / 2;
}

static const struct stack *make_stack(struct incident *incident, const struct event *event)
{
	const struct frame *frames[SHARED_FRAMES + 1 + BRANCHING_FRAMES];
	/* Code runs in far more places than it throws or waits in. */
	size_t reach = event->kind == EVENT_SAMPLE ? BRANCHING_FRAMES : BRANCHING_FRAMES / 4;
	size_t depth = SHARED_FRAMES + 2 + roll(incident, reach), at = depth;
	const struct stack *stack;
	uint64_t path = 0;
	char name[128];

	for (int i = 0; i < SHARED_FRAMES; i++) {
		snprintf(name, sizeof(name), "System.Web.Pipeline.Stage%d.Invoke(HttpContext)", i);
		frames[--at] = frame__intern(FRAME_MANAGED, name, "System.Web");
	}
	snprintf(name, sizeof(name), "Shop.%s()",
		 event->process->id > 1	    ? "Steady"
		 : is_late(incident, event) ? "Late"
					    : "Early");
	frames[--at] = frame__intern(FRAME_MANAGED, name, "Shop");
	while (at) {
		path = (path * 7 + 1 + (roll(incident, 4) ? 0 : 1 + roll(incident, 3))) % 4999;
		snprintf(name, sizeof(name), "Shop.Orders.Step%" PRIu64 ".Run(List<Int32>)", path);
		frames[--at] = frame__intern(path % 9 ? FRAME_MANAGED : FRAME_NATIVE,
					     path == 3 ? HOSTILE : name, "Shop");
	}
	stack = stack__intern(frames, depth);
	for (size_t i = 0; i < depth; i++)
		frame__unref(frames[i]);
	return stack;
}

static void send_with_stack(struct incident *incident, struct event *event)
{
	event->tid = event->process->pid + 1;
	event->stack = make_stack(incident, event);
	event_sink__send(&incident->sink, event);
	stack__unref(event->stack);
}

static void send_sample(struct incident *incident, struct app *app, int64_t time)
{
	struct event event = event__make(EVENT_SAMPLE, time, app->process);

	event.sample = (struct sample_event){ .on_cpu = true, .weight_ns = NS_PER_MS };
	app->counters.cpu_ns += NS_PER_MS;
	incident->samples++;
	send_with_stack(incident, &event);
}

static void send_gc(struct incident *incident, struct app *app, int64_t time)
{
	struct event pause = event__make(EVENT_PAUSE, time, app->process);
	struct event event = event__make(EVENT_GC, time, app->process);
	int64_t index = ++app->collections, generation = (index % 4 == 0) + (index % 64 == 0);
	int64_t tenth =
		(app->process->id == 1 ? incident->cost : 1) * (10 + 15 * generation) * 1000;

	pause.pause = (struct pause_event){ index,
					    10 * tenth,
					    tenth,
					    6 * tenth,
					    3 * tenth,
					    .neighbour = "backup",
					    .neighbour_ns = 3 * tenth };
	event.tid = app->process->pid + 1;
	event.gc = (struct gc_event){
		index,
		generation,
		.duration_ns = 10 * tenth,
		.pause_ns = 10 * tenth,
		.second_pause_time = UNKNOWN,
		.second_pause_ns = UNKNOWN,
		.allocated_bytes = 8 * MIB,
		.size_bytes = { MIB, index % 4 * MIB, (20 + index % 64) * MIB, 9 * MIB, MIB },
		.heap_after_bytes = (31 + index % 4 + index % 64) * MIB,
	};
	event.gc.heap_before_bytes = event.gc.heap_after_bytes + 8 * MIB;
	app->counters.gc_count[generation]++;
	app->counters.gc_pause_ns += event.gc.pause_ns;
	incident->collections++;
	incident->pause_ns += event.gc.pause_ns;
	event_sink__send(&incident->sink, &pause);
	event_sink__send(&incident->sink, &event);
}

static void send_jit(struct incident *incident, struct app *app, int64_t time)
{
	struct event event = event__make(EVENT_JIT, time, app->process);
	char name[64];

	snprintf(name, sizeof(name), "Shop.Generated.Lambda%lld()", (time - START) / NS_PER_MS);
	event.jit = (struct jit_event){ name, JIT_TIER_0, .il_bytes = 40, .native_bytes = 200,
					.duration_ns = (int64_t)(100000 + roll(incident, 800000)) };
	event.tid = app->process->pid + 2;
	app->counters.jit_count++;
	app->counters.jit_ns += event.jit.duration_ns;
	event_sink__send(&incident->sink, &event);
}

static const char *exception_type(const struct incident *incident, const struct event *event)
{
	return is_late(incident, event) ? "Shop.LateException" : "Shop.EarlyException";
}

/* The kernel counts ten throws for each that it sends. */
static void send_exception(struct incident *incident, struct app *app, int64_t time)
{
	struct event event = event__make(EVENT_EXCEPTION, time, app->process);
	int64_t throws = 10 * (app->process->id == 1 ? incident->cost : 1);
	char message[64];

	snprintf(message, sizeof(message), "order %lld is late", (time - START) / NS_PER_MS);
	event.exception.type = exception_type(incident, &event);
	event.exception.site = "Shop.Orders.Check()";
	event.exception.message = roll(incident, 4) ? message : HOSTILE;
	app->counters.exception_count += throws;
	incident->throws += throws;
	send_with_stack(incident, &event);
}

static void send_lock(struct incident *incident, struct app *app, int64_t time)
{
	struct event event = event__make(EVENT_LOCK, time, app->process);

	event.lock.wait_ns = (int64_t)roll(incident, NS_PER_MS);
	app->counters.lock_count++;
	app->counters.lock_wait_ns += event.lock.wait_ns;
	send_with_stack(incident, &event);
}

static void send_counters(struct incident *incident, struct app *app, int64_t time)
{
	struct event throws = event__make(EVENT_THROWS, time, app->process);
	struct event event = event__make(EVENT_COUNTERS, time, app->process);

	throws.throws =
		(struct throws_event){ exception_type(incident, &event), "Shop.Orders.Check()",
				       app->counters.exception_count };
	event.counters = app->counters;
	event.counters.interval_ns = NS_PER_SEC;
	event.counters.rss_bytes = 200 * MIB;
	event.counters.memory_limit_bytes = event.counters.cpu_limit_millicores = UNKNOWN;
	app->counters = (struct counters_event){};
	event_sink__send(&incident->sink, &throws);
	event_sink__send(&incident->sink, &event);
}

/* A collection is two events, so its turn is followed by none. */
static void send_second(struct incident *incident, struct app *apps, int64_t start)
{
	static void (*const turns[])(struct incident *, struct app *, int64_t) = {
		send_sample, send_exception, send_sample,    send_jit, send_sample,
		send_lock,   send_sample,    send_exception, send_gc,  NULL,
	};

	for (size_t i = 0; i < EVENTS_A_SECOND; i++)
		if (turns[i % ARRAY_SIZE(turns)])
			turns[i % ARRAY_SIZE(turns)](incident, &apps[i / ARRAY_SIZE(turns) % APPS],
						     start + (int64_t)i * NS_PER_MS);
	for (size_t i = 0; i < APPS; i++)
		send_counters(incident, &apps[i], start);
}

static void send_all(struct incident *incident)
{
	const char *names[APPS] = { "checkout", incident->cost > 1 ? "mailer" : "search", HOSTILE };
	struct event event = event__make(EVENT_HOST, START, NULL);
	struct app apps[APPS] = {};

	event.host.hostname = HOSTILE;
	event.host.stacks = SUBJECT_EXCEPTIONS | SUBJECT_LOCKS;
	event.host.subjects = event.host.stacks | SUBJECT_GC | SUBJECT_PAUSES | SUBJECT_JIT |
			      SUBJECT_CPU | SUBJECT_USAGE;
	event_sink__send(&incident->sink, &event);
	for (int i = 0; i < APPS; i++) {
		apps[i].process = process__new(i + 1, 100 * (i + 1), names[i]);
		apps[i].process->traceable = true;
		event = event__make(EVENT_PROCESS, START, apps[i].process);
		event_sink__send(&incident->sink, &event);
	}
	event = event__make(EVENT_LOST, START, apps[0].process);
	event.lost = (struct lost_event){ "sample", 7, UNKNOWN, "the buffer was full" };
	event_sink__send(&incident->sink, &event);
	for (int64_t second = 0; second < incident->seconds; second++)
		send_second(incident, apps, START + second * NS_PER_SEC);
	for (int i = 0; i < APPS; i++)
		process__unref(apps[i].process);
}

int main(int argc, char **argv)
{
	struct incident incident = { .cost = argc > 3 ? 2 : 1 };
	struct recorder_totals totals;
	struct recorder *recorder;

	if (argc < 3)
		return 2;
	recorder = recorder__create(&(struct recorder_options){ argv[1], .force = true });
	if (!recorder)
		return 1;
	incident.sink = recorder__sink(recorder);
	incident.seconds = strtoll(argv[2], NULL, 10);
	send_all(&incident);
	if (recorder__close(recorder, START + incident.seconds * NS_PER_SEC, &totals) ==
	    RECORDER_FAILED)
		return 1;
	printf("{\"events\":%" PRId64 ",\"samples\":%" PRId64 ",\"collections\":%" PRId64
	       ",\"pause_ns\":%" PRId64 ",\"throws\":%" PRId64 "}\n",
	       totals.events, incident.samples, incident.collections, incident.pause_ns,
	       incident.throws);
	return 0;
}
