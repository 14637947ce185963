#include "user/export/report_tables.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/analyze/blocked.h"
#include "user/analyze/profile.h"
#include "user/model/counters.h"
#include "user/model/histogram.h"
#include "user/model/traffic.h"

#define MESSAGE_LIMIT 400

/* clang-format off */
const char *const report_table_names[] = {
	"counters", "marks", "gc", "pauses", "jit", "throws", "messages",
	"cpu", "off-cpu", "alloc", "locks", "exceptions", "owners", "routes", "peers",
	"routes-latencies", "peers-latencies", "awaits", "requests", "request-samples",
};

#define PEAK(name) { name, BIN_OF_PEAK }

/* A sum is added up. Of a level, the page shows the peak. */
static const struct {
	const char *name;
	size_t offset;
} shown_counters[] = {
	{ "interval", COUNTER_AT(interval_ns) },
	{ "cpu", COUNTER_AT(cpu_ns) },
	{ "throttled", COUNTER_AT(throttled_ns) },
	{ "gen0", COUNTER_AT(gc_count[0]) },
	{ "gen1", COUNTER_AT(gc_count[1]) },
	{ "gen2", COUNTER_AT(gc_count[2]) },
	{ "unclassified", COUNTER_AT(gc_unclassified) },
	{ "pause", COUNTER_AT(gc_pause_ns) },
	{ "compiled", COUNTER_AT(jit_count) },
	{ "jitTime", COUNTER_AT(jit_ns) },
	{ "throws", COUNTER_AT(exception_count) },
	{ "waits", COUNTER_AT(lock_count) },
	{ "waitTime", COUNTER_AT(lock_wait_ns) },
	{ "allocated", COUNTER_AT(allocated_bytes) },
	{ "workItems", COUNTER_AT(pool_completed) },
	{ "rss", COUNTER_AT(rss_bytes) },
	{ "heap", COUNTER_AT(heap_bytes) },
	{ "poolQueue", COUNTER_AT(pool_queue) },
	{ "timers", COUNTER_AT(timers) },
	{ "finalizerQueue", COUNTER_AT(finalizer_queue) },
	{ "openFiles", COUNTER_AT(open_files) },
	{ "inFlight", COUNTER_AT(requests_in_flight) },
};
static struct bin_column counters_columns[ARRAY_SIZE(shown_counters) + 1];

static const struct bin_column mark_columns[] = {
	{ "count" }, { "exit", BIN_MAX }, { "unseen", BIN_MAX }, {},
};
static const struct bin_column gc_columns[] = {
	{ "count" }, { "pause", BIN_MAX }, PEAK("at"), PEAK("secondAt"), PEAK("secondPause"),
	PEAK("index"), PEAK("generation"), PEAK("kind"), PEAK("reason"),
	PEAK("before"), PEAK("after"), PEAK("promoted"),
	PEAK("gen0"), PEAK("gen1"), PEAK("gen2"), PEAK("loh"), PEAK("poh"),
	PEAK("suspend"), PEAK("work"), PEAK("cpuWait"), PEAK("throttled"), PEAK("faults"),
	PEAK("other"), {},
};
static const struct bin_column pause_columns[] = {
	{ "pause" }, { "suspend" }, { "work" }, { "cpuWait" }, { "throttled" }, { "faults" },
	{ "other" }, { "neighbour" }, { "estimated" }, {},
};
static const struct bin_column jit_columns[] = {
	{ "weight" }, { "count" }, { "longest", BIN_MAX }, PEAK("il"), PEAK("native"), {},
};
static const struct bin_column throws_columns[] = { { "count" }, { "rethrows" }, {} };
static const struct bin_column count_columns[] = { { "count" }, {} };
static const struct bin_column weight_columns[] = { { "weight" }, {} };
static const struct bin_column lock_columns[] = {
	{ "weight" }, { "count" }, { "longest", BIN_MAX }, {},
};
static const struct bin_column owner_columns[] = { { "count" }, { "deadlock", BIN_MAX }, {} };
static const struct bin_column route_columns[] = {
	{ "weight" }, { "count" }, { "timed" }, { "latency" }, { "longest", BIN_MAX }, { "errors" },
	{ "clientErrors" }, { "aborted" }, {},
};
static const struct bin_column peer_columns[] = {
	{ "weight" }, { "count" }, { "timed" }, { "latency" }, { "longest", BIN_MAX }, { "givenUp" },
	{ "dropped" }, { "connects" }, { "failedConnects" }, { "open", BIN_MAX }, {},
};
static const struct bin_column latency_columns[] = { { "count" }, { "latency", BIN_MAX }, {} };
static const struct bin_column chain_columns[] = {
	{ "count" }, { "most", BIN_MAX }, { "oldest", BIN_MAX }, {},
};

/* Columns, most keys, most cells. Full, they come to about 10 MB of the page. */
static const struct bin_layout layouts[REPORT_TABLE_COUNT] = {
	[TABLE_COUNTERS]   = { counters_columns,  3000,  20000 },
	[TABLE_MARKS]      = { mark_columns,      3000,   6000 },
	[TABLE_GC]         = { gc_columns,        3000,  12000 },
	[TABLE_PAUSES]     = { pause_columns,     3000,  12000 },
	[TABLE_JIT]        = { jit_columns,      15000,  30000 },
	[TABLE_THROWS]     = { throws_columns,    5000,  30000 },
	[TABLE_MESSAGES]   = { count_columns,     3000,  20000 },
	[TABLE_CPU]        = { weight_columns,   60000, 150000 },
	[TABLE_OFF_CPU]    = { weight_columns,   20000,  40000 },
	[TABLE_ALLOC]      = { weight_columns,   20000,  40000 },
	[TABLE_LOCKS]      = { lock_columns,      5000,  20000 },
	[TABLE_EXCEPTIONS] = { weight_columns,   10000,  30000 },
	[TABLE_OWNERS]     = { owner_columns,     2000,  10000 },
	[TABLE_ROUTES]     = { route_columns,     2000,  10000 },
	[TABLE_PEERS]      = { peer_columns,      2000,  10000 },
	[TABLE_ROUTE_LATENCIES] = { latency_columns, 15000, 45000 },
	[TABLE_PEER_LATENCIES]  = { latency_columns, 10000, 30000 },
	[TABLE_AWAITS]     = { chain_columns,     2000,  10000 },
	[TABLE_REQUESTS]   = { chain_columns,     2000,  10000 },
	[TABLE_REQUEST_SAMPLES] = { weight_columns, 5000,  30000 },
};
/* clang-format on */

void report_tables__init(struct report_tables *tables)
{
	*tables = (struct report_tables){ .awaits = { SUBJECT_AWAITS },
					  .requests = { SUBJECT_REQUESTS } };
	for (size_t i = 0; i < ARRAY_SIZE(shown_counters); i++) {
		bool is_sum =
			counters__field(shown_counters[i].offset)->aggregation == AGGREGATE_SUM;

		counters_columns[i] =
			(struct bin_column){ shown_counters[i].name, is_sum ? BIN_SUM : BIN_MAX };
	}
	for (size_t i = 0; i < REPORT_TABLE_COUNT; i++)
		tables->all[i] = bins__make(layouts[i]);
}

void report_tables__free(struct report_tables *tables)
{
	for (size_t i = 0; i < REPORT_TABLE_COUNT; i++)
		bins__free(&tables->all[i]);
	chain_looks__free(&tables->awaits);
	chain_looks__free(&tables->requests);
}

struct row {
	const struct stack *stack; /* its reference is taken over */
	const char *label;
	int64_t duration_ns;
};

static void add_row(struct bins *table, const struct event *event, struct row row,
		    const int64_t *values)
{
	bins__add(table,
		  (struct tally_key){ event->process, row.stack ? row.stack->plain : NULL,
				      row.label },
		  (struct time_span){ event->time, row.duration_ns }, values);
	stack__unref(row.stack);
}

/* A stack of @method, under @type unless that is NULL. */
static const struct stack *stack_of_names(const char *type, const char *method)
{
	const struct frame *frames[] = {
		type ? frame__intern(FRAME_TYPE, type, "") : NULL,
		frame__intern(FRAME_MANAGED, method ?: "[unknown]", ""),
	};
	const struct stack *stack = type ? stack__intern(frames, 2) : stack__intern(frames + 1, 1);

	frame__unref(frames[0]);
	frame__unref(frames[1]);
	return stack;
}

static void add_counters(struct report_tables *tables, const struct event *event)
{
	int64_t values[ARRAY_SIZE(shown_counters)];

	for (size_t i = 0; i < ARRAY_SIZE(shown_counters); i++)
		values[i] = *counters__at(&event->counters, shown_counters[i].offset);
	add_row(&tables->all[TABLE_COUNTERS], event,
		(struct row){ .duration_ns = event->counters.interval_ns }, values);
}

static char *describe_exit(const struct exit_event *exit)
{
	if (exit->exec > 0)
		return xstrdup("Became another program");
	if (exit->oom_killed > 0)
		return xstrdup("Killed for memory");
	if (exit->unhandled)
		return xasprintf("Crashed: %.*s", MESSAGE_LIMIT, exit->unhandled);
	if (exit->signal > 0)
		return xasprintf("Ended by signal %" PRId64, exit->signal);
	return exit->code < 0 ? xstrdup("Exited") : xasprintf("Exited with %" PRId64, exit->code);
}

static void add_mark(struct report_tables *tables, const struct event *event)
{
	bool is_exit = event->kind == EVENT_EXIT;
	char *label =
		is_exit ? describe_exit(&event->exit)
			: xasprintf("Lost: %.*s", MESSAGE_LIMIT, event->lost.what ?: "events");

	add_row(&tables->all[TABLE_MARKS], event,
		(struct row){ NULL, label, is_exit ? 0 : event->lost.duration_ns },
		(int64_t[]){ 1, is_exit, !is_exit && event->lost.count == UNKNOWN });
	free(label);
}

static void add_pause(struct report_tables *tables, const struct event *event)
{
	const struct pause_event *p = &event->pause;
	struct recent_pause *recent = &tables->recent[tables->pauses_seen++ % RECENT_PAUSES];

	*recent = (struct recent_pause){ event->process->id, *p };
	recent->pause.neighbour = NULL;
	add_row(&tables->all[TABLE_PAUSES], event, (struct row){ NULL, p->neighbour, p->pause_ns },
		(int64_t[]){ p->pause_ns, p->suspend_ns, p->work_ns, p->cpu_wait_ns,
			     p->throttled_ns, p->fault_ns, p->other_ns, p->neighbour_ns,
			     p->estimated == true ? p->pause_ns : 0 });
}

/* Over all the pauses of the collection. Only @work_ns tells whether any was seen. */
static struct pause_event anatomy_of(const struct report_tables *tables, const struct event *gc)
{
	struct pause_event sum = { .work_ns = UNKNOWN };

	for (size_t i = 0; i < RECENT_PAUSES; i++) {
		const struct pause_event *pause = &tables->recent[i].pause;

		if (tables->recent[i].process_id != gc->process->id ||
		    pause->gc_index != gc->gc.index)
			continue;
		sum.work_ns = MAX(sum.work_ns, 0);
		total__add(&sum.suspend_ns, pause->suspend_ns);
		total__add(&sum.work_ns, pause->work_ns);
		total__add(&sum.cpu_wait_ns, pause->cpu_wait_ns);
		total__add(&sum.throttled_ns, pause->throttled_ns);
		total__add(&sum.fault_ns, pause->fault_ns);
		total__add(&sum.other_ns, pause->other_ns);
	}
	return sum;
}

static int64_t since_start(const struct report_tables *tables, int64_t time)
{
	return time < 0 ? UNKNOWN : MAX(time - tables->start, 0);
}

static void add_gc(struct report_tables *tables, const struct event *event)
{
	const struct gc_event *gc = &event->gc;
	struct pause_event p = anatomy_of(tables, event);

	/* clang-format off */
	add_row(&tables->all[TABLE_GC], event,
		(struct row){ .duration_ns = MAX(gc->duration_ns, gc->pause_ns) },
		(int64_t[]){ 1, gc->pause_ns, since_start(tables, event->time),
			     since_start(tables, gc->second_pause_time), gc->second_pause_ns,
			     gc->index, gc->generation, gc->kind, gc->reason,
			     gc->heap_before_bytes, gc->heap_after_bytes, gc->promoted_bytes,
			     gc->size_bytes[0], gc->size_bytes[1], gc->size_bytes[2],
			     gc->size_bytes[3], gc->size_bytes[4],
			     p.suspend_ns, p.work_ns, p.cpu_wait_ns, p.throttled_ns, p.fault_ns,
			     p.other_ns });
	/* clang-format on */
}

static void add_jit(struct report_tables *tables, const struct event *event)
{
	const struct jit_event *jit = &event->jit;

	add_row(&tables->all[TABLE_JIT], event,
		(struct row){ stack_of_names(NULL, jit->method),
			      enum__name(jit_tier_names, jit->tier) ?: "", jit->duration_ns },
		(int64_t[]){ jit->duration_ns, 1, jit->duration_ns, jit->il_bytes,
			     jit->native_bytes });
}

static void add_throws(struct report_tables *tables, const struct event *event)
{
	const struct throws_event *throws = &event->throws;
	struct location_text line =
		location__spell(event->stack ? stack__location(event->stack, 0) : NULL);

	add_row(&tables->all[TABLE_THROWS], event,
		(struct row){ stack_of_names(throws->type ?: "[unknown]", throws->site),
			      *line.text ? line.text : NULL },
		(int64_t[]){ throws->count, throws->rethrows });
}

static void add_message(struct report_tables *tables, const struct event *event)
{
	const struct exception_event *exception = &event->exception;
	const char *whole = exception->message ?: "";
	char message[MESSAGE_LIMIT + sizeof("…")];

	snprintf(message, sizeof(message), "%.*s%s", MESSAGE_LIMIT, whole,
		 strnlen(whole, MESSAGE_LIMIT + 1) > MESSAGE_LIMIT ? "…" : "");
	add_row(&tables->all[TABLE_MESSAGES], event,
		(struct row){ stack_of_names(exception->type ?: "[unknown]", exception->site),
			      message },
		(int64_t[]){ 1 });
}

static void add_blocked(struct report_tables *tables, const struct event *event)
{
	const struct frame *waiter = stack__app_frame(event->stack);
	char *lock = blocked_event__lock(&event->blocked);
	char *owner = blocked_event__owner(&event->blocked);

	add_row(&tables->all[TABLE_OWNERS], event,
		(struct row){ stack_of_names(lock, waiter ? waiter->name : NULL), owner },
		(int64_t[]){ 1, event->blocked.deadlock != UNKNOWN });
	free(lock);
	free(owner);
}

/* Returns how many exchanges were timed. */
static int64_t add_latencies(struct bins *table, const struct event *event, const char *label,
			     int64_t interval_ns)
{
	const char *pairs = traffic__latency(event)->histogram;
	int64_t timed = 0;

	for (int64_t ns, count; histogram__next_encoded(&pairs, &ns, &count);) {
		struct tally_key key = { event->process, .name = label,
					 .id = histogram__round(ns) };

		bins__add(table, key, (struct time_span){ event->time, interval_ns },
			  (int64_t[]){ count, key.id });
		total__add(&timed, count);
	}
	return timed;
}

static void add_route(struct report_tables *tables, const struct event *event)
{
	const struct route_event *route = &event->route;
	char *label = route_event__label(route);
	int64_t timed = add_latencies(&tables->all[TABLE_ROUTE_LATENCIES], event, label,
				      route->interval_ns);

	add_row(&tables->all[TABLE_ROUTES], event, (struct row){ NULL, label, route->interval_ns },
		(int64_t[]){ MAX(route->latency.total_ns, 0), route->count, timed,
			     route->latency.total_ns, route->max_ns, route->errors,
			     route->client_errors, route->aborted });
	free(label);
}

static void add_peer(struct report_tables *tables, const struct event *event)
{
	struct peer_event peer = event->peer;
	int64_t longest_ns = MAX(peer.longest_wait_ns, peer.oldest_wait_ns);
	char *label = peer_event__label(&peer);
	int64_t timed =
		add_latencies(&tables->all[TABLE_PEER_LATENCIES], event, label, peer.interval_ns);

	peer.oldest_wait_ns = UNKNOWN; /* it counts when it ends, and not in every second */
	add_row(&tables->all[TABLE_PEERS], event, (struct row){ NULL, label, peer.interval_ns },
		(int64_t[]){ peer_event__time_spent(&peer), peer.answers, timed,
			     peer.latency.total_ns, longest_ns, peer.given_up, peer.dropped,
			     peer.connects, peer.failed_connects, peer.open });
	free(label);
}

/* Groups that differ only further out in their stacks are one row. */
static void add_chains(struct bins *table, const struct chain_look *look)
{
	struct place {
		struct tally_entry entry;
		int64_t oldest_ns;
	};
	const struct place blank = { .oldest_ns = UNKNOWN };
	struct tally places = { { .entry_size = sizeof(blank), .blank = &blank } };
	char route[ROUTE_LABEL_SIZE];

	vec_for_each(group, &look->groups) {
		const struct frame *where = group->own ?: stack__app_frame(group->first->stack);
		struct tally_key key = {
			.name = group->request_method
					? route__label(route, group->request_method, group->route)
					: ""
		};
		struct place *place;

		if (group->is_idle)
			continue;
		key.stack = stack_of_names(group->wait->text ?: "[unknown]",
					   where ? where->name : NULL);
		place = tally__add(&places, key, group->count);
		place->oldest_ns = MAX(place->oldest_ns, group->oldest_ns);
		stack__unref(key.stack);
	}
	tally_for_each(struct place, place, &places)
		add_row(table, look->summary,
			(struct row){ stack__ref(place->entry.key.stack), place->entry.key.name },
			(int64_t[]){ place->entry.weight, place->entry.weight, place->oldest_ns });
	tally__free(&places);
}

static void add_looks(struct report_tables *tables, const struct event *event)
{
	const struct chain_look *awaits = chain_looks__add(&tables->awaits, event);
	const struct chain_look *requests = chain_looks__add(&tables->requests, event);

	if (awaits)
		add_chains(&tables->all[TABLE_AWAITS], awaits);
	if (requests)
		add_chains(&tables->all[TABLE_REQUESTS], requests);
}

/* For a flame graph. Only the table of locks has more than the first column. */
static void add_weight(struct report_tables *tables, enum report_table table,
		       enum profile_kind kind, const struct event *event)
{
	int64_t weight = profile_measure__weigh(kind, event);
	bool is_wait = kind == PROFILE_OFF_CPU || kind == PROFILE_LOCK;

	if (weight >= 0)
		add_row(&tables->all[table], event,
			(struct row){ profile_measure__view(event, tables->plumbing, tables->lines),
				      NULL, is_wait ? weight : 0 },
			(int64_t[]){ weight, 1, weight });
}

void report_tables__add(struct report_tables *tables, const struct event *event)
{
	static void (*const adders[EVENT_KIND_COUNT])(struct report_tables *,
						      const struct event *) = {
		[EVENT_EXIT] = add_mark,	 [EVENT_LOST] = add_mark,
		[EVENT_COUNTERS] = add_counters, [EVENT_GC] = add_gc,
		[EVENT_PAUSE] = add_pause,	 [EVENT_JIT] = add_jit,
		[EVENT_THROWS] = add_throws,	 [EVENT_EXCEPTION] = add_message,
		[EVENT_BLOCKED] = add_blocked,	 [EVENT_ROUTE] = add_route,
		[EVENT_PEER] = add_peer,
	};

	if (!event->process && event->kind != EVENT_LOST)
		return;
	if (profile_measure__is_idle(event)) {
		total__add(&tables->idle_ns, event->sample.weight_ns);
		return;
	}
	if (adders[event->kind])
		adders[event->kind](tables, event);
	add_weight(tables, TABLE_CPU, PROFILE_CPU, event);
	add_weight(tables, TABLE_OFF_CPU, PROFILE_OFF_CPU, event);
	add_weight(tables, TABLE_ALLOC, PROFILE_ALLOC, event);
	add_weight(tables, TABLE_LOCKS, PROFILE_LOCK, event);
	add_weight(tables, TABLE_EXCEPTIONS, PROFILE_EXCEPTIONS, event);
	add_weight(tables, TABLE_REQUEST_SAMPLES, PROFILE_REQUESTS, event);
	add_looks(tables, event);
}
