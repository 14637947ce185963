/*
 * Usage: make_crowd FILE [after]
 *
 * Records twenty made-up seconds of twelve apps, each with its own part of a report to fill. As on
 * a real host, their seconds begin at different times. With "after", "billing" throws three times
 * as much, "search" has a few samples in a new method and one collection, "orders" reports no
 * allocation, "gateway" cannot be sampled, and "legacy" has become "modern".
 */
#include <signal.h>
#include <stdlib.h>

#include "base/clock.h"
#include "user/model/counters.h"
#include "user/model/histogram.h"
#include "user/model/source.h"
#include "user/store/recorder.h"

#define START (1767225600 * NS_PER_SEC)
#define TICK_NS (10 * NS_PER_MS)
#define TICKS_A_SECOND 100
#define TICKS (20 * TICKS_A_SECOND)
#define CRASH_TICK 1250
#define MIB (1 << 20)
#define LONG_NAME "Contoso.Fulfilment.Warehouse.Reservations.BackgroundWorker"
#define LONG_METHOD                                                                                \
	"Contoso.Billing.Invoices.InvoiceReconciliationService.ReconcileOutstandingAsync("         \
	"IReadOnlyDictionary<String, InvoiceLine>, CancellationToken)"
#define LONG_MESSAGE                                                                               \
	"The payment gateway did not answer within the configured timeout, so the invoice was "    \
	"left open: https://gateway.example/0123456789abcdef0123456789abcdef0123456789abcdef"

enum role {
	BILLING,  /* throws, and the recording has every throw */
	FLOOD,	  /* throws, and the recording has one in ten */
	ORDERS,	  /* collects, compiles, allocates and waits for a lock */
	SEARCH,	  /* its allocation is never reported */
	CRASHING, /* nor is this one's */
	GATEWAY,  /* serves requests and calls peers */
	RENAMED,
	APPS = 12,
};

struct app {
	enum role role;
	bool is_after;
	struct event_sink sink;
	struct process *process;
	int64_t tick, now, counted_at;
	struct counters_event counters;
	int64_t throws[2];
};

static const char *const exception_types[] = { "Contoso.Billing.GatewayTimeoutException",
					       "System.FormatException" };

#define SEND(app, kind, time, method, member, ...)                                                 \
	do {                                                                                       \
		struct event event = event__make(kind, time, (app)->process);                      \
                                                                                                   \
		event.member = (typeof(event.member)){ __VA_ARGS__ };                              \
		send_from(app, &event, method);                                                    \
	} while (0)

static void send_from(struct app *app, struct event *event, const char *method)
{
	const struct frame *frames[] = {
		frame__intern(FRAME_MANAGED, method ?: "", "Contoso"),
		frame__intern(FRAME_MANAGED, "Contoso.Program.Main()", "Contoso"),
	};

	event->stack = method ? stack__intern(frames, ARRAY_SIZE(frames)) : NULL;
	event_sink__send(&app->sink, event);
	stack__unref(event->stack);
	frame__unref(frames[0]);
	frame__unref(frames[1]);
}

static void run_in(struct app *app, const char *method)
{
	app->counters.cpu_ns += TICK_NS;
	if (app->role != GATEWAY || !app->is_after)
		SEND(app, EVENT_SAMPLE, app->now, method, sample, true, TICK_NS);
}

/* In bursts, so that no share of a second has its share of the throws. */
static void throw_some(struct app *app)
{
	int64_t type = app->tick % 70 < 10, count = app->role == FLOOD ? 10 : 1;

	if (app->tick % 70 >= 20)
		return;
	for (int i = 0; i < (app->is_after && app->role == BILLING ? 3 : 1); i++) {
		app->throws[type] += count;
		app->counters.exception_count += count;
		SEND(app, EVENT_EXCEPTION, app->now, LONG_METHOD, exception, exception_types[type],
		     LONG_MESSAGE, .site = LONG_METHOD);
	}
}

static void collect(struct app *app, int64_t pause_ns)
{
	int64_t index = app->tick / 30, generation = index % 3, began = app->now - pause_ns;

	app->counters.gc_count[generation]++;
	app->counters.gc_pause_ns += pause_ns;
	SEND(app, EVENT_PAUSE, began, NULL, pause, index, pause_ns, .work_ns = pause_ns / 4,
	     .cpu_wait_ns = pause_ns * 3 / 4);
	SEND(app, EVENT_GC, began, NULL, gc, index, generation, .duration_ns = pause_ns,
	     .pause_ns = pause_ns, .second_pause_time = UNKNOWN, .second_pause_ns = UNKNOWN,
	     .allocated_bytes = UNKNOWN, .heap_before_bytes = 40 * MIB,
	     .heap_after_bytes = (31 + generation) * MIB,
	     .size_bytes = { MIB, generation * MIB, 20 * MIB, 9 * MIB, MIB });
}

static void take_orders(struct app *app)
{
	if (app->tick % 30 == 0)
		collect(app, (app->tick == 1230 ? 280 : 4) * NS_PER_MS);
	if (app->tick % 13 == 0) {
		app->counters.jit_count++;
		app->counters.jit_ns += NS_PER_MS;
		SEND(app, EVENT_JIT, app->now - NS_PER_MS, NULL, jit, LONG_METHOD, JIT_TIER_1,
		     .duration_ns = NS_PER_MS, .il_bytes = 40, .native_bytes = 200);
	}
	if (app->tick % 6 == 0 && app->tick > 60) {
		app->counters.lock_count++;
		app->counters.lock_wait_ns += 400 * NS_PER_MS;
		SEND(app, EVENT_LOCK, app->now - 400 * NS_PER_MS, LONG_METHOD, lock,
		     400 * NS_PER_MS, UNKNOWN, 1);
	}
	if (app->tick % 10 == 0 && !app->is_after)
		SEND(app, EVENT_ALLOC, app->now, LONG_METHOD, alloc, "System.Byte[]", .bytes = MIB);
}

/* Of 100 exchanges in a second, 98 take 10 ms and 2 take 200 ms; after 10 s, five times that. */
static void send_traffic(struct app *app)
{
	int64_t quick_ns = (app->counted_at < START + 10 * NS_PER_SEC ? 10 : 50) * NS_PER_MS;
	int64_t began = app->counted_at, length = app->now - began;
	struct histogram times = {};
	struct latency latency;
	char *encoded;

	histogram__add_many(&times, quick_ns, 98);
	histogram__add_many(&times, 20 * quick_ns, 2);
	encoded = histogram__encode(&times);
	latency = (struct latency){ times.sum, quick_ns, times.max, encoded };
	SEND(app, EVENT_ROUTE, began, NULL, route, BY_ROUTE, "GET",
	     "/api/v2/customers/{customerId:guid}/invoices/{invoiceId:long}/lines", 8080,
	     PROTOCOL_HTTP1, length, 100, 1, 0, 0, latency, times.max);
	SEND(app, EVENT_PEER, began, NULL, peer, "2001:db8:85a3::8a2e:370:7334", 5432,
	     PROTOCOL_POSTGRES, .pid = UNKNOWN, .interval_ns = length, .answers = 100,
	     .latency = latency, .longest_wait_ns = times.max, .open = 4);
	SEND(app, EVENT_PEER, began, NULL, peer, "192.0.2.7", 443, PROTOCOL_HTTP2, true,
	     .pid = UNKNOWN, .interval_ns = length, .answers = UNKNOWN,
	     .latency = { UNKNOWN, UNKNOWN, UNKNOWN }, .open = 1);
	free(encoded);
}

static void send_looks(struct app *app)
{
	const struct await_target wait = { AWAIT_SEMAPHORE, "SemaphoreSlim Invoices.Gate", NULL,
					   UNKNOWN };

	SEND(app, EVENT_AWAIT, app->now, LONG_METHOD, await, 3, wait, LONG_METHOD, "GET",
	     "/invoices");
	SEND(app, EVENT_AWAITS, app->now, NULL, chains, NS_PER_MS, 3);
	SEND(app, EVENT_REQUEST, app->now, LONG_METHOD, request, "GET", "/invoices", NULL,
	     "HTTP/1.1", NS_PER_SEC / 2, false, wait);
	SEND(app, EVENT_REQUESTS, app->now, NULL, chains, NS_PER_MS, 1);
}

static void begin_second(struct app *app)
{
	struct counters_event *counters = &app->counters;

	*counters = counters__unknown();
	counters->gc_count[0] = counters->gc_count[1] = counters->gc_count[2] = 0;
	counters->gc_pause_ns = counters->jit_count = counters->jit_ns = counters->cpu_ns = 0;
	counters->exception_count = counters->lock_count = counters->lock_wait_ns = 0;
	counters->rss_bytes = 200 * MIB;
	app->throws[0] = app->throws[1] = 0;
	app->counted_at = app->now;
}

static void end_second(struct app *app)
{
	struct event counters = event__make(EVENT_COUNTERS, app->counted_at, app->process);

	if (app->role == GATEWAY)
		send_traffic(app);
	for (size_t i = 0; i < ARRAY_SIZE(exception_types); i++)
		if (app->throws[i])
			SEND(app, EVENT_THROWS, app->counted_at, NULL, throws, exception_types[i],
			     LONG_METHOD, app->throws[i]);
	counters.counters = app->counters;
	counters.counters.interval_ns = app->now - app->counted_at;
	event_sink__send(&app->sink, &counters);
	begin_second(app);
}

static void end_life(struct app *app)
{
	if (app->role == SEARCH || app->role == CRASHING || (app->role == ORDERS && app->is_after))
		SEND(app, EVENT_LOST, START, NULL, lost, "alloc", UNKNOWN, app->now - START,
		     "none was reported");
	if (app->role == GATEWAY && app->is_after)
		SEND(app, EVENT_LOST, START, NULL, lost, "sample", UNKNOWN, UNKNOWN,
		     "the kernel refused");
	if (app->role == CRASHING)
		SEND(app, EVENT_EXIT, app->now, LONG_METHOD, exit, UNKNOWN, SIGABRT, UNKNOWN,
		     .lifetime_ns = 60 * NS_PER_SEC,
		     .unhandled = "System.InvalidOperationException: " LONG_MESSAGE);
}

static void live_a_tick(struct app *app)
{
	int64_t last_tick = app->role == CRASHING ? CRASH_TICK : TICKS;

	app->now = START + ++app->tick * TICK_NS;
	if (app->tick > last_tick)
		return;
	if (app->tick % 10 == 0)
		run_in(app, app->role == RENAMED && !app->is_after ? "Contoso.Legacy.Convert()"
								   : "Contoso.Work.Run()");
	if (app->role == BILLING || app->role == FLOOD)
		throw_some(app);
	if (app->role == ORDERS)
		take_orders(app);
	if (app->role == SEARCH && app->is_after && app->tick % 500 == 1)
		run_in(app, "Contoso.Search.Rare()");
	if (app->role == SEARCH && app->is_after && app->tick == 1000)
		collect(app, 4 * NS_PER_MS);
	if (app->role == GATEWAY && app->tick % 500 == 1)
		send_looks(app);
	if (app->tick % TICKS_A_SECOND == app->role * 7 || app->tick == last_tick)
		end_second(app);
	if (app->tick == last_tick)
		end_life(app);
}

static void send_all(struct event_sink sink, bool is_after)
{
	const char *names[APPS] = { "billing",
				    "flood",
				    "orders",
				    "search",
				    LONG_NAME,
				    "gateway",
				    is_after ? "modern" : "legacy" };
	struct event event = event__make(EVENT_HOST, START, NULL);
	struct app apps[APPS];

	event.host.stacks = SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_ALLOC;
	event.host.subjects = event.host.stacks | SUBJECT_GC | SUBJECT_PAUSES | SUBJECT_JIT |
			      SUBJECT_CPU | SUBJECT_USAGE | SUBJECT_AWAITS | SUBJECT_REQUESTS |
			      SUBJECT_ROUTES | SUBJECT_PEERS;
	event_sink__send(&sink, &event);
	for (int i = 0; i < APPS; i++) {
		apps[i] = (struct app){ i, is_after, sink,
					process__new(i + 1, 100 + i, names[i] ?: "idle"),
					.now = START };
		apps[i].process->traceable = true;
		begin_second(&apps[i]);
		event = event__make(EVENT_PROCESS, START, apps[i].process);
		event_sink__send(&sink, &event);
	}
	for (int i = 0; i < TICKS * APPS; i++)
		live_a_tick(&apps[i % APPS]);
	for (int i = 0; i < APPS; i++)
		process__unref(apps[i].process);
}

int main(int argc, char **argv)
{
	struct recorder *recorder;

	if (argc < 2)
		return 2;
	recorder = recorder__create(&(struct recorder_options){ argv[1], .force = true });
	if (!recorder)
		return 1;
	send_all(recorder__sink(recorder), argc > 2);
	return recorder__close(recorder, START + TICKS * TICK_NS, NULL) == RECORDER_FAILED;
}
