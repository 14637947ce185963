#include "user/proc/request_count.h"

#include "base/clock.h"
#include "clr/library/kestrel.h"

/* This runs beside the ring, and must not stall it for long. */
#define ITEM_LIMIT 50000
#define PATIENCE_NS (250 * NS_PER_MS)
#define COST_FACTOR 100
/* Most processes never have a server, so looking for one gets far less of the time. */
#define SEARCH_COST_FACTOR 4000
#define SEARCH_GAP_LIMIT_NS (30 * NS_PER_SEC)
#define CHEAP_NS (5 * NS_PER_MS)

struct request_count {
	struct clr_runtime *runtime;
	struct kestrel kestrel;
	struct object_reader *reader; /* during a reading */
	int64_t in_flight, give_up_ns;
	bool is_current; /* nothing can have changed since @in_flight was counted */
	int64_t next_reading_ns, last_cost_ns;
};

struct request_count *request_count__new(struct clr_runtime *runtime)
{
	struct request_count *count = xcalloc(1, sizeof(*count));

	count->runtime = runtime;
	return count;
}

void request_count__free(struct request_count *count)
{
	if (count)
		kestrel__free(&count->kestrel);
	free(count);
}

static void count_one(void *context, const struct kestrel_request *request UNUSED)
{
	((struct request_count *)context)->in_flight++;
}

static bool count_all(void *context)
{
	struct request_count *count = context;

	count->in_flight = 0;
	object_reader__refresh(count->reader);
	return kestrel__each_request(
		&count->kestrel, count->reader, &count->runtime->gc,
		&(struct kestrel_visitor){ count_one, count, ITEM_LIMIT, count->give_up_ns });
}

/* The first reading also reads metadata, and one slow reading can be the machine's doing. */
static void pace(struct request_count *count, int64_t cost_ns)
{
	int64_t usual_ns = MIN(cost_ns, count->last_cost_ns), gap_ns = 0;

	if (!count->kestrel.has_served)
		gap_ns = MIN(usual_ns * SEARCH_COST_FACTOR, SEARCH_GAP_LIMIT_NS);
	if (usual_ns > CHEAP_NS)
		gap_ns = MAX(gap_ns, usual_ns * COST_FACTOR);
	count->next_reading_ns = clock__monotonic() + gap_ns;
	count->last_cost_ns = cost_ns;
}

static bool take_reading(struct request_count *count, int64_t deadline_ns)
{
	int64_t cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	struct object_reader reader;
	struct gc_epoch epoch;
	int err;

	if (clock__monotonic() < count->next_reading_ns ||
	    clr_runtime__open(count->runtime, CLR_HEAP))
		return false;
	object_reader__init(&reader, &count->runtime->types);
	count->reader = &reader;
	count->give_up_ns = clock__monotonic() + PATIENCE_NS;
	err = gc_heap__between_collections(&count->runtime->gc, deadline_ns, &epoch, count_all,
					   count);
	count->reader = NULL;
	object_reader__free(&reader);
	pace(count, clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	return !err;
}

void request_count__read(struct request_count *count, int64_t deadline_ns,
			 struct counters_event *counters)
{
	/* A server's first connection takes far more than the room that one thread has at hand. */
	int64_t activity = count->kestrel.has_served ? counters->cpu_ns : counters->allocated_bytes;

	if (activity || !count->is_current)
		count->is_current = take_reading(count, deadline_ns);
	if (count->is_current && count->kestrel.has_served)
		counters->requests_in_flight = count->in_flight;
}

bool request_count__has_server(struct request_count *count)
{
	if (!count->kestrel.has_served)
		count->is_current = take_reading(count, 0);
	return count->kestrel.has_served;
}
