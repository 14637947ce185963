/* Requests or other async calls, which hold no thread, pile up or never end. */
#include "base/text.h"
#include "user/analyze/rules/hang_signs.h"
#include "user/analyze/rules/memory_growth.h"
#include "user/analyze/rules/piles.h"
#include "user/analyze/rules/waiting.h"

#define LOOKS_FOR_GROWTH 3
#define LOOKS_FOR_LOST_PERMIT 3
#define SECONDS_FOR_GROWTH 5
#define LEAST_GROWTH 8
/* Of a count that is really steady, in standard deviations. */
#define NOISE_FACTOR 3
/* Fewer that wait their turn are no queue. */
#define QUEUE_LENGTH 4
/* Work items a second that a timer or two account for. */
#define BACKGROUND_RATE 2
#define SHORTEST_SPAN_NS (3 * NS_PER_SEC / 2)
#define COUNT(number) units__count(number).text

/* The surest last. */
enum plight {
	PLIGHT_NONE,
	PLIGHT_QUEUED,
	PLIGHT_PILING_UP,
	PLIGHT_PARKED,
	PLIGHT_ENDLESS,
};

struct stuck {
	const struct parked_place *place;
	enum plight plight;
};

static int64_t span_of(const struct sighting *first, const struct sighting *last)
{
	return amount__known(last->time - first->time);
}

/* At much the same rate from each sighting to the next. */
static bool rises_evenly(const struct sighting *all, size_t count)
{
	const struct sighting *last = &all[count - 1];
	int64_t rise = last->count - all->count;

	for (const struct sighting *at = all; at < last; at++)
		if (at[1].count - at->count <=
		    amount__scale(span_of(at, at + 1), span_of(all, last), rise) / 2)
			return false;
	return rise >= LEAST_GROWTH;
}

/* And by more than a steady count would by chance. */
static bool grows(const struct sighting *all, size_t count)
{
	int64_t rise = all[count - 1].count - all->count;

	return rises_evenly(all, count) && rise / NOISE_FACTOR >= all->count * NOISE_FACTOR / rise;
}

/* A pile that is already large grows by too little for that, and takes one more look. */
static bool piles_up(const struct parked_place *place)
{
	if (place->count > LOOKS_FOR_GROWTH)
		return rises_evenly(place->sightings, place->count) ||
		       grows(place->sightings + place->count - LOOKS_FOR_GROWTH, LOOKS_FOR_GROWTH);
	return place->count == LOOKS_FOR_GROWTH && grows(place->sightings, place->count);
}

static bool says(const struct await_target *wait, const char *start)
{
	return wait->text && text__starts_with(wait->text, start);
}

static bool awaits_child(const struct parked_place *place)
{
	return obstacle__of(place->example->stack) == OBSTACLE_CHILD;
}

/* Whether they wait for what takes long only when something else has fallen behind. */
static bool is_at_bottleneck(const struct parked_place *place)
{
	if (says(place->wait, "a free connection") || says(place->wait, "room in a channel"))
		return true;
	/* A client may take its time over a download. */
	return !place->request_method && stack__own_frame(place->example->stack) &&
	       (says(place->wait, "room ") || awaits_child(place));
}

/* The app's innermost frame, unless that is middleware above a hub, a stream or a proxy. */
static const struct frame *find_waiter(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++) {
		const char *name = stack->frames[i]->name;

		if (frame__is_own(stack->frames[i]))
			return stack->frames[i];
		if (text__starts_with(name, "Microsoft.AspNetCore.Http.Connections.") ||
		    text__starts_with(name, "Microsoft.AspNetCore.SignalR.") ||
		    text__starts_with(name, "Grpc.AspNetCore.") ||
		    text__starts_with(name, "Yarp.") ||
		    text__starts_with(name, "System.Net.WebSockets."))
			break;
	}
	return NULL;
}

/* Consumers and streams wait for the rest by design, and other rules find a lack of threads. */
static bool may_be_stuck(const struct parked_place *place)
{
	const struct frame *waiter = find_waiter(place->example->stack);

	if (is_at_bottleneck(place))
		return true;
	switch (place->wait->kind) {
	case AWAIT_ABANDONED:
		return waiter && !frame__is_entry_point(waiter);
	case AWAIT_CYCLE:
	case AWAIT_SEMAPHORE:
	case AWAIT_TASK:
		return waiter;
	case AWAIT_THREAD:
		return waiter && place->request_method;
	case AWAIT_SOCKET:
		return waiter && place->wait->peer_address;
	default:
		return false;
	}
}

static bool is_at_lock(const struct parked_place *place)
{
	return place->wait->kind == AWAIT_SEMAPHORE &&
	       stack__line_calls(place->example->stack, TAKES_PERMIT);
}

/* A long poll ends at its timeout, which takes a timer, or when its client goes. */
static bool are_long_polls(const struct observation *seen, const struct parked_place *place)
{
	const struct sighting *last = parked_place__latest(place);

	return (place->wait->kind == AWAIT_TASK || place->wait->kind == AWAIT_SEMAPHORE) &&
	       !is_at_lock(place) && last->gone_count * 4 <= last->count &&
	       seen->usage.timers >= last->count - last->count / 4;
}

static enum plight plight_by_age(const struct observation *seen, const struct thresholds *limit,
				 const struct parked_place *place)
{
	const struct sighting *first = place->sightings, *last = parked_place__latest(place);
	bool is_queue = place->wait->kind != AWAIT_TASK && place->wait->kind != AWAIT_THREAD;
	/* Then it is the same request. */
	bool oldest_stays = last->oldest_ns - first->oldest_ns >= span_of(first, last) / 4 * 3;

	if (are_long_polls(seen, place))
		return PLIGHT_NONE;
	if (last->oldest_ns >= limit->stall_ns && oldest_stays)
		return PLIGHT_PARKED;
	for (const struct sighting *at = first; at <= last; at++)
		is_queue &= at->count >= QUEUE_LENGTH;
	return is_queue && first != last && last->oldest_ns >= limit->peer_ns ? PLIGHT_QUEUED
									      : PLIGHT_NONE;
}

/* The work items that the pool completed a second, since the first sighting; or INT64_MAX. */
static int64_t pool_rate(const struct observation *seen, const struct parked_place *place)
{
	int64_t completed = 0, ns = 0;

	vec_for_each(at, &seen->timeline.intervals) {
		if (at->start < place->sightings->time || at->counters.pool_completed < 0)
			continue;
		amount__add(&completed, at->counters.pool_completed);
		amount__add(&ns, at->ns);
	}
	return ns ? amount__scale(completed, ns, NS_PER_SEC) : INT64_MAX;
}

/* A look takes a while, and so can miss a permit that changes hands meanwhile. */
static bool had_holders_lately(const struct parked_place *place)
{
	for (size_t back = 1; back <= MIN(place->count, LOOKS_FOR_LOST_PERMIT); back++)
		if (place->sightings[place->count - back].has_holders)
			return true;
	return false;
}

/* Without ages, only the counts and the rest of the process show whether the calls get on. */
static enum plight plight_by_count(const struct observation *seen, const struct parked *parked,
				   const struct parked_place *place)
{
	const struct sighting *first = place->sightings, *last = parked_place__latest(place);
	bool never_falls = true, is_queue = says(place->wait, "a free connection");

	if (span_of(first, last) < SHORTEST_SPAN_NS)
		return PLIGHT_NONE;
	for (const struct sighting *at = first; at <= last; at++) {
		never_falls &= at == first || at->count >= at[-1].count;
		is_queue &= at->count >= QUEUE_LENGTH;
	}
	if (never_falls && is_at_lock(place)) {
		const struct parked_place *holders = parked__find_holders(parked, place);

		if (holders ? holders->wait->kind != AWAIT_DELAY && !pool_rate(seen, place)
			    : !had_holders_lately(place))
			return PLIGHT_PARKED;
	}
	if (never_falls && pool_rate(seen, place) <= BACKGROUND_RATE &&
	    (is_at_bottleneck(place) || (place->request_method && !are_long_polls(seen, place))))
		return PLIGHT_PARKED;
	return is_queue ? PLIGHT_QUEUED : PLIGHT_NONE;
}

static enum plight plight_of(const struct observation *seen, const struct thresholds *limit,
			     const struct parked *parked, const struct parked_place *place)
{
	enum plight plight;

	if (!may_be_stuck(place))
		return PLIGHT_NONE;
	if (place->wait->kind == AWAIT_ABANDONED || place->wait->kind == AWAIT_CYCLE)
		return PLIGHT_ENDLESS;
	if (parked_place__latest(place)->oldest_ns)
		plight = plight_by_age(seen, limit, place);
	else if (parked == &seen->requests || !place->request_method || !seen->requests.looks)
		plight = plight_by_count(seen, parked, place);
	else
		return PLIGHT_NONE;
	if (plight < PLIGHT_PILING_UP && piles_up(place))
		return PLIGHT_PILING_UP;
	return plight;
}

/* Requests come first, since someone waits for them, and then the larger group. */
static struct stuck find_stuck(const struct observation *seen, const struct thresholds *limit)
{
	const struct parked *all[] = { &seen->requests, &seen->awaits };
	struct stuck worst = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(all) && !worst.place; i++) {
		tally_for_each(struct parked_place, place, &all[i]->places) {
			enum plight plight = plight_of(seen, limit, all[i], place);

			if (plight &&
			    (!worst.place || place->entry.weight > worst.place->entry.weight))
				worst = (struct stuck){ place, plight };
		}
	}
	return worst;
}

const struct parked_place *stuck_awaits__place(const struct observation *seen,
					       const struct thresholds *limit)
{
	return find_stuck(seen, limit).place;
}

/* Only a look at all pending calls finds out who can complete a task. */
static const struct await_target *best_known_wait(const struct observation *seen,
						  const struct parked_place *place)
{
	tally_for_each(struct parked_place, call, &seen->awaits.places)
		if (place->wait->kind == AWAIT_TASK && call->entry.key.id == place->entry.key.id &&
		    (call->wait->kind == AWAIT_TASK || call->wait->kind == AWAIT_ABANDONED))
			return call->wait;
	return place->wait;
}

static const char *advice_for(const struct await_target *wait)
{
	switch (wait->kind) {
	case AWAIT_SEMAPHORE:
		return "Release the semaphore in a finally block, so that no path keeps a permit, "
		       "and hold it for less. 'clrbpf awaits' shows the calls that are past it.";
	case AWAIT_CONNECTION:
		return "Dispose of every response, reader and connection. If all are really in "
		       "use, "
		       "raise the pool's size, as with MaxConnectionsPerServer or Maximum Pool "
		       "Size.";
	case AWAIT_CHANNEL:
	case AWAIT_PIPE:
		return "Its consumer is slow, stuck or gone: look for it with 'clrbpf awaits', and "
		       "for what ended it with 'clrbpf exceptions'.";
	case AWAIT_SOCKET:
		return "Look at that peer, and give calls to it a timeout that covers the whole "
		       "answer.";
	case AWAIT_THREAD:
		return "Give that call a timeout. 'clrbpf stack --all' shows what it blocks in.";
	case AWAIT_CYCLE:
		return "Break the cycle: 'clrbpf awaits --full' shows all of its calls.";
	default:
		return "Complete or cancel the task on every path, failures included, and await it "
		       "with a timeout. 'clrbpf awaits' shows all that are pending. If they are "
		       "streams that wait for news, all is well.";
	}
}

static void say_who(const struct parked_place *place, struct finding *finding)
{
	int64_t count = parked_place__latest(place)->count;
	char route[ROUTE_LABEL_SIZE];

	finding__say(finding, "%s %s%s", COUNT(count),
		     place->request_method ? "request" : "async call", count == 1 ? "" : "s");
	if (!place->request_method)
		return;
	route__label(route, place->request_method, place->route);
	finding__say(finding, " of %s", route);
	finding__text(finding, "route", route);
}

static void say_holders(const struct observation *seen, const struct parked_place *place,
			struct finding *finding)
{
	const struct parked_place *holders = parked__find_holders(
		place->example->kind == EVENT_REQUEST ? &seen->requests : &seen->awaits, place);

	if (holders)
		finding__say(finding, "; %s more in that method wait for %s",
			     COUNT(holders->entry.weight), holders->wait->text ?: "?");
	else
		finding__say(finding, "; none was seen past it, so a permit may have been lost");
}

static void describe(const struct observation *seen, const struct thresholds *limit,
		     struct stuck stuck, struct finding *finding)
{
	const struct parked_place *place = stuck.place;
	const struct sighting *first = place->sightings, *last = parked_place__latest(place);
	const struct await_target *wait = best_known_wait(seen, place);

	say_who(place, finding);
	finding__say(finding, " %s%s for %s", stuck.plight == PLIGHT_QUEUED ? "queue" : "wait",
		     last->count == 1 ? "s" : "", awaits_child(place) ? obstacle__words(OBSTACLE_CHILD) : wait->text ?: "something unknown");
	finding__say_own(finding, ", in", place->example->stack);
	if (last->oldest_ns)
		finding__say(finding, ", for up to %s", units__duration(last->oldest_ns).text);
	if (piles_up(place))
		finding__say(finding, "; they were %s only %s before", COUNT(first->count),
			     units__duration(span_of(first, last)).text);
	if (wait->kind == AWAIT_SEMAPHORE)
		say_holders(seen, place, finding);
	else if (wait->kind == AWAIT_CONNECTION)
		finding__say(finding, "; that connection pool is exhausted");
	finding->advice = awaits_child(place) ? obstacle__advice(OBSTACLE_CHILD) : advice_for(wait);
	if (stuck.plight > PLIGHT_QUEUED && last->count >= QUEUE_LENGTH &&
	    (wait->kind != AWAIT_SOCKET || piles_up(place)))
		finding->severity = SEVERITY_CRITICAL;
	/* Each holds a connection, to its peer or from its client. */
	if ((wait->kind == AWAIT_SOCKET || place->request_method) && piles_up(place) &&
	    piles__are_sockets(seen, limit,
			       amount__scale(last->count - first->count, span_of(first, last),
					     TRIAGE_STRETCH_NS)))
		finding->explains |= KIND(RESOURCE_LEAK);

	finding->time = first->time;
	finding__number(finding, "window", MEASURE_NS, span_of(first, last) ?: UNKNOWN);
	finding__number(finding, "looks", MEASURE_COUNT, (int64_t)place->count);
	finding__text(finding, "wait", enum__name(await_kind_names, wait->kind));
	finding__number(finding, "waiting_before", MEASURE_COUNT, first->count);
	finding__number(finding, "waiting", MEASURE_COUNT, last->count);
	finding__number(finding, "oldest", MEASURE_NS, last->oldest_ns ?: UNKNOWN);
	finding__number(finding, "clients_gone", MEASURE_COUNT, last->gone_count ?: UNKNOWN);
}

/* The requests in flight in each of the last @count seconds. False unless all had some. */
static bool recent_requests(const struct observation *seen, struct sighting *all, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct interval *second = observation__recent(seen, count - 1 - i);

		if (!second || second->counters.requests_in_flight <= 0)
			return false;
		all[i] = (struct sighting){ MAX(second->start, 0),
					    amount__known(second->counters.requests_in_flight) };
	}
	return true;
}

static void judge_by_counters(const struct observation *seen, struct finding *finding)
{
	struct sighting all[SECONDS_FOR_GROWTH], *last = &all[SECONDS_FOR_GROWTH - 1];

	if (!recent_requests(seen, all, ARRAY_SIZE(all)) || !grows(all, ARRAY_SIZE(all)))
		return;
	finding->time = all->time;
	finding__say(
		finding,
		"requests in flight pile up, from %s to %s in %s; what they wait for is not known",
		COUNT(all->count), COUNT(last->count), units__duration(span_of(all, last)).text);
	finding->advice = "'clrbpf requests' shows where each waits.";
	finding__number(finding, "window", MEASURE_NS, span_of(all, last));
	finding__number(finding, "waiting_before", MEASURE_COUNT, all->count);
	finding__number(finding, "waiting", MEASURE_COUNT, last->count);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct stuck stuck = find_stuck(seen, limit);

	if (stuck.place)
		describe(seen, limit, stuck, finding);
	else if (!seen->requests.looks)
		judge_by_counters(seen, finding);
	if (stuck.place && best_known_wait(seen, stuck.place)->kind == AWAIT_SOCKET &&
	    piles__are_sockets(seen, limit, parked_place__latest(stuck.place)->count))
		finding->explains |= KIND(RESOURCE_LEAK);
	if (finding->summary && memory_growth__is_of_waiters(seen, limit))
		finding->explains |= KIND(MEMORY_PRESSURE);
}

/* Calls that may only be waiting for work can prove otherwise by growing in number. */
static bool needs_another_look(const struct parked_place *place)
{
	const struct sighting *first = place->sightings, *last = parked_place__latest(place);

	if (!may_be_stuck(place))
		return false;
	if (place->request_method)
		return true;
	if (is_at_lock(place) && !last->has_holders && had_holders_lately(place))
		return true;
	if (is_at_lock(place) || is_at_bottleneck(place))
		return span_of(first, last) < SHORTEST_SPAN_NS;
	return first == last ? last->count > 1 : last->count > last[-1].count;
}

static bool has_suspects(const struct parked *parked)
{
	tally_for_each(struct parked_place, place, &parked->places)
		if (needs_another_look(place))
			return true;
	return false;
}

static struct interest wants(const struct observation *seen, const struct thresholds *limit)
{
	const struct parked_place *stuck = stuck_awaits__place(seen, limit);
	bool doubts_requests = has_suspects(&seen->requests);
	bool doubts_calls = has_suspects(&seen->awaits) && !doubts_requests;
	bool lacks_completer = stuck && stuck->wait->kind == AWAIT_TASK && !seen->awaits.looks;
	bool requests_lag = hang_signs__in_requests(seen);
	struct interest wanted = { 0 };

	if ((doubts_requests || requests_lag) &&
	    parked__is_due(&seen->requests, seen, doubts_requests || !seen->requests.places.total))
		wanted.subjects |= SUBJECT_REQUESTS;
	if ((doubts_calls || lacks_completer || (!requests_lag && hang_signs__in_calls(seen))) &&
	    parked__is_due(&seen->awaits, seen, doubts_calls))
		wanted.subjects |= SUBJECT_AWAITS;
	return wanted;
}

const struct rule stuck_awaits_rule = { SUBJECT_USAGE | SUBJECT_AWAITS, judge,
					.can_spare = SUBJECT_AWAITS, .wants = wants };
