#include "user/analyze/observe/timeline.h"

#include <string.h>

#include "user/analyze/observe/amounts.h"

#define INTERVAL_LIMIT 1024

static int64_t amount_of(const struct interval *interval, struct flow flow)
{
	return *(const int64_t *)((const char *)interval + flow.offset);
}

static void merge(struct interval *into, const struct interval *later)
{
	amount__add(&into->ns, later->ns);
	counters__add(&into->counters, &later->counters);
	amount__add(&into->events.induced_gcs, later->events.induced_gcs);
	amount__add(&into->events.loh_gcs, later->events.loh_gcs);
	amount__add(&into->events.gc_allocated_bytes, later->events.gc_allocated_bytes);
	amount__add(&into->events.dynamic_methods, later->events.dynamic_methods);
	amount__add(&into->events.failures, later->events.failures);
	amount__add(&into->events.sampled_ns, later->events.sampled_ns);
	memcpy(into->levels, later->levels, sizeof(into->levels));
}

static void halve(struct timeline *timeline)
{
	struct interval *items = timeline->intervals.items;

	timeline->intervals.count /= 2;
	for (size_t i = 0; i < timeline->intervals.count; i++) {
		items[i] = items[2 * i];
		merge(&items[i], &items[2 * i + 1]);
	}
	timeline->shortest_ns = items[0].ns - items[0].ns / 4;
}

void timeline__close(struct timeline *timeline, const struct event *event)
{
	size_t count = timeline->intervals.count;

	timeline->open.start = event->time;
	timeline->open.ns = amount__known(event->counters.interval_ns);
	timeline->open.counters = event->counters;
	timeline->open.counters.neighbour = NULL;
	if (count && timeline->intervals.items[count - 1].ns < timeline->shortest_ns)
		merge(&timeline->intervals.items[count - 1], &timeline->open);
	else
		vec__push(&timeline->intervals, timeline->open);
	if (timeline->intervals.count == INTERVAL_LIMIT)
		halve(timeline);
	timeline->open = (struct interval){ 0 };
}

int64_t timeline__ns(const struct timeline *timeline)
{
	int64_t ns = 0;

	vec_for_each(interval, &timeline->intervals)
		amount__add(&ns, interval->ns);
	return ns;
}

/* The intervals from @first on, until they come to @ns. */
static struct stretch stretch_from(const struct timeline *timeline, size_t first, int64_t ns)
{
	const struct interval *items = timeline->intervals.items;
	struct stretch stretch = { items[first], &items[first], 1 };

	while (first + stretch.count < timeline->intervals.count && stretch.sum.ns < ns)
		merge(&stretch.sum, &items[first + stretch.count++]);
	return stretch;
}

struct stretch timeline__whole(const struct timeline *timeline)
{
	if (!timeline->intervals.count)
		return (struct stretch){ .sum.counters = counters__unknown() };
	return stretch_from(timeline, 0, INT64_MAX);
}

struct stretch timeline__worst(const struct timeline *timeline, struct flow flow, int64_t ns)
{
	struct stretch worst;

	/* A run that is only a little longer is taken whole, so that its figures agree. */
	if (timeline__ns(timeline) < ns + ns / 5)
		return timeline__whole(timeline);
	for (size_t first = 0;; first++) {
		struct stretch stretch = stretch_from(timeline, first, ns - WHOLE_INTERVAL_NS);

		if (!first || amount_of(&stretch.sum, flow) > amount_of(&worst.sum, flow))
			worst = stretch;
		if (first + stretch.count == timeline->intervals.count)
			return worst;
	}
}

int64_t stretch__rate(const struct stretch *stretch, struct flow flow)
{
	return amount__scale(amount_of(&stretch->sum, flow), MAX(stretch->sum.ns, NS_PER_SEC),
			     NS_PER_SEC);
}

int64_t stretch__share(const struct stretch *stretch, struct flow flow)
{
	return amount__share(amount_of(&stretch->sum, flow), MAX(stretch->sum.ns, NS_PER_SEC));
}

bool stretch__sustains(const struct stretch *stretch, struct flow flow, int64_t rate)
{
	int64_t whole = 0, reached = 0;

	for (size_t i = 0; i < stretch->count; i++) {
		const struct interval *at = &stretch->first[i];

		if (at->ns < WHOLE_INTERVAL_NS)
			continue;
		whole++;
		reached += amount__scale(amount_of(at, flow), at->ns, NS_PER_SEC) >= rate;
	}
	return reached >= 2 && reached * 3 >= whole * 2;
}
