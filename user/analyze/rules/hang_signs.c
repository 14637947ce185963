#include "user/analyze/rules/hang_signs.h"

#include "user/analyze/rules/waiting.h"

/* A sign counts for this long, so that the look which it starts is not called off. */
#define SECONDS_KEPT 3
/* A request takes several work items, so at fewer than this a second it lasts for a good while. */
#define ITEMS_PER_REQUEST 25
#define QUIET_CPU_SHARE 100
#define QUIET_ITEM_RATE 200
/* Quiet is a weak sign, and a look takes about a second for each gigabyte. */
#define QUIET_HEAP_LIMIT (512LL << 20)

static int64_t in_flight(const struct observation *seen, size_t back)
{
	const struct interval *second = observation__recent(seen, back);

	return second ? amount__known(second->counters.requests_in_flight) : 0;
}

static bool requests_lag(const struct observation *seen, size_t back)
{
	const struct interval *second = observation__recent(seen, back);
	int64_t count = in_flight(seen, back), before = in_flight(seen, back + 1);

	if (!count)
		return false;
	if (before && count > before && before > in_flight(seen, back + 2) &&
	    in_flight(seen, back + 2) > in_flight(seen, back + 3) && in_flight(seen, back + 3))
		return true;
	return (before || !observation__recent(seen, back + 1)) &&
	       second->counters.pool_completed < count * ITEMS_PER_REQUEST;
}

bool hang_signs__in_requests(const struct observation *seen)
{
	for (size_t back = 0; back < SECONDS_KEPT; back++)
		if (requests_lag(seen, back))
			return true;
	return false;
}

static bool is_quiet(const struct interval *second)
{
	return second && second->counters.heap_bytes < QUIET_HEAP_LIMIT &&
	       amount__share(second->counters.cpu_ns, second->ns) < QUIET_CPU_SHARE &&
	       second->counters.pool_completed < QUIET_ITEM_RATE;
}

/* In a server, there must also be more requests than connections. */
static bool is_pool_full(const struct observation *seen, const struct peer_stretch *stretch)
{
	return stretch->count > 1 && stretch->sum.open && !stretch->sum.connects &&
	       stretch->sum.waiting == stretch->sum.open &&
	       (seen->usage.requests_in_flight < 0 ||
		seen->usage.requests_in_flight > stretch->sum.open + stretch->sum.open / 2);
}

static bool keeps_opening(const struct peer_stretch *stretch)
{
	const struct peer_second *last = &stretch->seconds[stretch->count - 1];

	return stretch->count > SECONDS_KEPT && last->figures.open > last[-1].figures.open &&
	       last[-1].figures.open > last[-2].figures.open &&
	       last[-2].figures.open > last[-3].figures.open;
}

bool hang_signs__in_calls(const struct observation *seen)
{
	tally_for_each(struct observed_peer, peer, &seen->peers.all)
		if (peer__is_current(peer, seen) &&
		    (is_pool_full(seen, &peer->latest) || keeps_opening(&peer->latest)))
			return true;
	for (size_t back = 0; seen->threads.has_used_pool && back < SECONDS_KEPT; back++)
		if (is_quiet(observation__recent(seen, back)))
			return true;
	return false;
}
