#include "user/analyze/rules/waiting.h"

#include <inttypes.h>

/* Between looks: at least this long, and this many times what the last one took. */
#define PRESSING_GAP_NS (3 * NS_PER_SEC / 2)
#define PRESSING_COST_FACTOR 10
#define CALM_GAP_NS (60 * NS_PER_SEC)
#define CALM_COST_FACTOR 200
#define LOOK_NS_PER_BYTE 2
/* A multiplexer's calls never lead to its socket. */
#define LOOKS_FOR_CALLER 4

const struct interval *observation__recent(const struct observation *seen, size_t back)
{
	for (size_t i = seen->timeline.intervals.count; i--;)
		if (seen->timeline.intervals.items[i].ns >= WHOLE_INTERVAL_NS && !back--)
			return &seen->timeline.intervals.items[i];
	return NULL;
}

/* On a busy host a look takes far longer than it costs. */
static int64_t cost_of_look(const struct parked *parked, const struct observation *seen)
{
	if (seen->usage.heap_bytes < 0)
		return parked->look_ns;
	return MIN(parked->look_ns, amount__known(seen->usage.heap_bytes) * LOOK_NS_PER_BYTE);
}

bool parked__is_due(const struct parked *parked, const struct observation *seen, bool is_pressing)
{
	const struct interval *latest = observation__recent(seen, 0);
	int64_t cost_ns = cost_of_look(parked, seen);
	int64_t gap_ns = is_pressing ? MAX(PRESSING_GAP_NS, cost_ns * PRESSING_COST_FACTOR)
				     : MAX(CALM_GAP_NS, cost_ns * CALM_COST_FACTOR);

	/* A long watch would otherwise pay that much for as long as it lasts. */
	if (is_pressing && parked->looks >= SIGHTINGS_KEPT)
		gap_ns *= 4;
	return !parked->looks ||
	       (latest && MAX(latest->start, 0) - parked->looked_at >= gap_ns - latest->ns);
}

void finding__explain_held_calls(struct finding *finding, const struct observation *seen,
				 const struct thresholds *limit)
{
	const struct parked_place *place = stuck_awaits__place(seen, limit);

	if (place && parked_place__blocks_threads(place))
		finding->explains |= KIND(STUCK_AWAITS);
}

bool peer__is_current(const struct observed_peer *peer, const struct observation *seen)
{
	const struct interval *now = observation__recent(seen, 0);
	int64_t last = peer->latest.seconds[peer->latest.count - 1].start;

	return !now || MAX(now->start, 0) - last <= PEER_SECONDS * NS_PER_SEC;
}

/* A thread's stack does not say which socket it reads, so no other peer may owe an answer. */
static const struct stack *find_reader(const struct observed_peer *peer,
				       const struct observation *seen)
{
	struct tally_row most = tally__top(&seen->threads.socket_readers, BY_METHOD);

	if (!peer->latest.sum.waiting || most.weight * 4 <= seen->threads.socket_readers.total * 3)
		return NULL;
	tally_for_each(struct observed_peer, other, &seen->peers.all)
		if (other != peer && other->latest.sum.waiting && peer__is_current(other, seen))
			return NULL;
	return most.stack;
}

const struct stack *peer__caller(const struct observed_peer *peer, const struct observation *seen)
{
	return peers__caller(&seen->peers, peer) ?: find_reader(peer, seen);
}

struct interest peer__wants_caller(const struct observed_peer *peer, const struct observation *seen)
{
	bool is_due = !peers__caller(&seen->peers, peer) &&
		      parked__is_due(&seen->awaits, seen, seen->awaits.looks < LOOKS_FOR_CALLER);

	return (struct interest){ is_due ? SUBJECT_AWAITS : 0 };
}

void finding__say_own(struct finding *finding, const char *lead, const struct stack *stack)
{
	const struct frame *own = stack__own_frame(stack);
	struct stack_builder shown;
	bool is_reached = false;

	if (!own) {
		finding__say_where(finding, lead, stack);
		return;
	}
	/* A database's client would otherwise be blamed for the query that it was given. */
	shown.depth = 0;
	for (size_t i = 0; i < stack->depth; i++) {
		is_reached |= stack->frames[i] == own;
		if (is_reached || !frame__is_app(stack->frames[i]))
			stack_builder__copy(&shown, stack, i);
	}
	stack = stack_builder__intern(&shown);
	finding__say_where(finding, lead, stack);
	stack__unref(stack);
}

void finding__of_peer(struct finding *finding, const struct observation *seen,
		      const struct observed_peer *peer, const struct peer_stretch *stretch)
{
	const struct stack *caller = peer__caller(peer, seen);

	if (caller)
		finding__say_own(finding, "; it is called by", caller);
	else
		finding__say(finding, "; which code calls it is not known");
	finding->time = stretch->start;
	finding__number(finding, "window", MEASURE_NS, stretch->ns);
	finding__text(finding, "peer", peer->label);
	finding__number(finding, "answers", MEASURE_COUNT,
			stretch->sum.multiplexed ? UNKNOWN : stretch->sum.answers);
	finding__number(finding, "connects", MEASURE_COUNT, stretch->sum.connects);
	finding__number(finding, "open", MEASURE_COUNT, stretch->sum.open);
}

const struct observed_thread *threads__past_lock(const struct threads *threads,
						 const struct frame *method)
{
	for (const struct observed_thread *at = threads->all; method && at; at = at->hh.next)
		if (at->wait.kind != WAIT_LOCK && at->obstacle != OBSTACLE_SPIN_LOCK &&
		    stack__holds(at->stack, method))
			return at;
	return NULL;
}

void finding__say_holder(struct finding *finding, int64_t tid, const struct observed_thread *owner)
{
	const struct frame *doing = owner ? stack__app_frame(owner->working_stack) : NULL;
	const char *obstacle = doing ? obstacle__words(obstacle__of(owner->working_stack)) : NULL;

	finding__say(finding, "; thread %" PRId64 " held it", tid);
	if (doing)
		finding__say(finding, ", and was seen in %s", doing->name);
	if (obstacle)
		finding__say(finding, ", waiting for %s", obstacle);
	finding__number(finding, "owner_tid", MEASURE_ID, tid);
	finding__text(finding, "owner_thread", owner ? owner->name : NULL);
	finding__text(finding, "owner_method", doing ? doing->name : NULL);
}
