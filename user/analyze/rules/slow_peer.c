/* Something that the process calls is slow, silent, or does not take its calls. */
#include "base/text.h"
#include "user/analyze/rules/waiting.h"

#define SECONDS_NEEDED 3
/* Of the calls or connects, in thousandths. */
#define FAILING_SHARE 250
/* A call that is held this long, with no other beside it, may be held on purpose. */
#define LONG_POLL_NS (2 * NS_PER_SEC)
/* Each await that a failure passes through throws it again. */
#define THROWS_PER_FAILURE 64
#define COUNT(number) units__count(number).text
#define DURATION(ns) units__duration(ns).text

/* The gravest last. */
enum complaint {
	COMPLAINT_NONE,
	COMPLAINT_SLOW,
	COMPLAINT_SILENT,
	COMPLAINT_DROPS,
	COMPLAINT_TIMES_OUT,
	COMPLAINT_UNREACHABLE,
	COMPLAINT_COUNT,
};

struct charge {
	const struct observed_peer *peer;
	const struct peer_stretch *stretch;
	enum complaint complaint;
};

static bool is_failing(int64_t failures, int64_t successes)
{
	return amount__share(failures, failures + successes) >= FAILING_SHARE;
}

static enum complaint complaint_of(const struct peer_event *figures, int64_t slow_ns)
{
	bool is_overdue = figures->oldest_wait_ns >= slow_ns;

	if (is_failing(figures->failed_connects, figures->connects + figures->answers) ||
	    (is_overdue && figures->connecting && !figures->waiting))
		return COMPLAINT_UNREACHABLE;
	if (!figures->multiplexed && is_failing(figures->given_up, figures->answers))
		return COMPLAINT_TIMES_OUT;
	if (!figures->multiplexed && is_failing(figures->dropped, figures->answers))
		return COMPLAINT_DROPS;
	if (figures->answers)
		return MAX(figures->latency.p50_ns, figures->latency.total_ns / figures->answers) >=
				       slow_ns
			       ? COMPLAINT_SLOW
			       : COMPLAINT_NONE;
	return is_overdue && figures->waiting ? COMPLAINT_SILENT : COMPLAINT_NONE;
}

/* In most seconds in which anything ended or was overdue, and in more than a moment. */
static bool is_sustained(const struct peer_stretch *stretch, int64_t slow_ns)
{
	size_t bad = 0, good = 0;

	for (size_t i = 0; i < stretch->count; i++) {
		const struct peer_event *figures = &stretch->seconds[i].figures;

		if (complaint_of(figures, slow_ns))
			bad++;
		else if (figures->answers || !figures->waiting)
			good++;
	}
	return bad >= SECONDS_NEEDED && bad >= good;
}

/* A name with an IPv6 and an IPv4 address is tried at both. */
static bool has_fallback(const struct observation *seen, const struct charge *charge)
{
	tally_for_each(struct observed_peer, other, &seen->peers.all)
		if (other != charge->peer && other->entry.key.id == charge->peer->entry.key.id &&
		    !strchr(other->entry.key.name, ':') !=
			    !strchr(charge->peer->entry.key.name, ':') &&
		    other->costliest.sum.connects > charge->stretch->sum.failed_connects / 2)
			return true;
	return false;
}

static const struct parked_place *find_waiters(const struct parked *parked,
					       const struct observed_peer *peer)
{
	tally_for_each(struct parked_place, place, &parked->places)
		if (peer__is_awaited_by(peer, place->wait))
			return place;
	return NULL;
}

/* One call at a time, on which no request waits, and which is answered or has a timeout. */
static bool is_long_poll(const struct observation *seen, const struct charge *charge)
{
	const struct peer_event *sum = &charge->stretch->sum;
	const struct parked_place *call = find_waiters(&seen->awaits, charge->peer);

	if (sum->waiting > 1 || find_waiters(&seen->requests, charge->peer) ||
	    (call && (call->request_method || call->wait->kind == AWAIT_CONNECTION)))
		return false;
	/* Its clock may have been started and stopped a little late. */
	return sum->answers ? sum->latency.total_ns / sum->answers >= LONG_POLL_NS / 20 * 19
			    : seen->usage.timers != 0;
}

/* In other protocols, what was sent last may need no answer. */
static bool owes_answer(const struct observation *seen, const struct charge *charge)
{
	int64_t protocol = charge->stretch->sum.protocol;

	return protocol == PROTOCOL_HTTP1 || protocol == PROTOCOL_POSTGRES ||
	       peer__caller(charge->peer, seen) || find_waiters(&seen->requests, charge->peer);
}

static bool is_excused(const struct observation *seen, const struct charge *charge)
{
	switch (charge->complaint) {
	case COMPLAINT_UNREACHABLE:
		return has_fallback(seen, charge);
	case COMPLAINT_SLOW:
		return is_long_poll(seen, charge);
	case COMPLAINT_SILENT:
		return is_long_poll(seen, charge) || !owes_answer(seen, charge);
	case COMPLAINT_TIMES_OUT:
		/* A message that needs no answer is followed by a close too. */
		return !charge->stretch->sum.answers && !owes_answer(seen, charge);
	default:
		return false;
	}
}

static struct charge charge_of(const struct observed_peer *peer, const struct peer_stretch *stretch,
			       const struct thresholds *limit)
{
	struct charge charge = { peer, stretch };

	if (!is_sustained(stretch, limit->peer_ns))
		return charge;
	charge.complaint = complaint_of(&stretch->sum, limit->peer_ns);
	/* Quick answers from before it went wrong can outnumber the slow ones. */
	for (size_t i = stretch->count; !charge.complaint && i--;)
		charge.complaint = complaint_of(&stretch->seconds[i].figures, limit->peer_ns);
	return charge;
}

static struct charge find_worst(const struct observation *seen, const struct thresholds *limit)
{
	struct charge worst = { 0 };

	tally_for_each(struct observed_peer, peer, &seen->peers.all) {
		struct charge charge = charge_of(peer, &peer->costliest, limit);

		if (!charge.complaint)
			charge = charge_of(peer, &peer->latest, limit);
		if (charge.complaint && !is_excused(seen, &charge) &&
		    (!worst.peer || peer->entry.weight > worst.peer->entry.weight))
			worst = charge;
	}
	return worst;
}

/* The mean of the seconds that were slow. */
static int64_t slow_latency(const struct peer_stretch *stretch, int64_t slow_ns)
{
	int64_t answers = 0, ns = 0;

	for (size_t i = 0; i < stretch->count; i++) {
		const struct peer_event *figures = &stretch->seconds[i].figures;

		if (!complaint_of(figures, slow_ns))
			continue;
		amount__add(&answers, figures->answers);
		amount__add(&ns, figures->latency.total_ns);
	}
	return amount__scale(ns, answers, 1);
}

static void describe(const struct charge *charge, const struct thresholds *limit,
		     struct finding *finding)
{
	const struct peer_event *sum = &charge->stretch->sum;
	const char *label = charge->peer->label;
	int64_t calls = sum->answers + sum->given_up + sum->dropped;

	if (charge->complaint == COMPLAINT_SLOW)
		finding__say(finding, "%s takes %s to answer", label,
			     DURATION(slow_latency(charge->stretch, limit->peer_ns)));
	else if (charge->complaint == COMPLAINT_SILENT)
		finding__say(finding, "%s has not answered for up to %s, on %s of %s connections",
			     label, DURATION(sum->oldest_wait_ns), COUNT(sum->waiting),
			     COUNT(sum->open));
	else if (charge->complaint == COMPLAINT_DROPS)
		finding__say(finding, "%s hung up on %s of %s calls without an answer", label,
			     COUNT(sum->dropped), COUNT(calls));
	else if (charge->complaint == COMPLAINT_TIMES_OUT)
		finding__say(
			finding,
			"%s does not answer in time: %s of %s calls were given up, after %s on "
			"average",
			label, COUNT(sum->given_up), COUNT(calls),
			DURATION(amount__scale(sum->given_up_ns, sum->given_up, 1)));
	else if (sum->failed_connects)
		finding__say(finding,
			     "%s refuses connections, or cannot be reached: %s of %s failed", label,
			     COUNT(sum->failed_connects),
			     COUNT(sum->failed_connects + sum->connects));
	else
		finding__say(finding, "%s has not accepted %s connections for up to %s", label,
			     COUNT(sum->connecting), DURATION(sum->oldest_wait_ns));
}

static const char *const advice[COMPLAINT_COUNT] = {
	[COMPLAINT_SLOW] = "Look at that peer, or the network to it: this process only waits. "
			   "'clrbpf peers' gives its percentiles.",
	[COMPLAINT_SILENT] = "Look at that peer, and give calls to it a timeout. If they are long "
			     "polls, this is as it should be.",
	[COMPLAINT_DROPS] = "See whether that peer crashes, restarts or sheds load, or a proxy "
			    "before it does.",
	[COMPLAINT_TIMES_OUT] = "Look at that peer, or raise the timeout above its latency. Each "
				"call that is given up also costs a new connection.",
	[COMPLAINT_UNREACHABLE] = "See whether it runs and listens at that address, and whether a "
				  "firewall or a full accept queue is in the way. Back off between "
				  "tries.",
};

/* Whether the throws are of the types that failed calls end in, and not too many for those. */
static bool explains_throws(const struct observation *seen, const struct observed_peer *peer)
{
	static const char *const parts[] = { "Canceled",    "Timeout",	  "Socket", "Http",
					     "IOException", "Connection", "Rpc",    "Npgsql" };
	const struct peer_event *sum = &peer->costliest.sum;
	struct stretch worst =
		timeline__worst(&seen->timeline, FLOW(counters.exception_count), TRIAGE_STRETCH_NS);
	int64_t failures = sum->given_up + sum->dropped + sum->failed_connects, fitting = 0;

	tally_for_each(struct tally_entry, type, &seen->throws) {
		bool fits = false;

		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			fits |= strstr(type->key.name, parts[i]) != NULL;
		amount__add(&fitting, fits ? type->weight : 0);
	}
	return fitting > seen->throws.total / 2 &&
	       worst.sum.counters.exception_count / THROWS_PER_FAILURE < failures;
}

static void explain(const struct observation *seen, const struct thresholds *limit,
		    const struct observed_peer *peer, struct finding *finding)
{
	const struct parked_place *stuck = stuck_awaits__place(seen, limit);
	const struct parked_place *call = find_waiters(&seen->awaits, peer);

	if (explains_throws(seen, peer))
		finding->explains |= KIND(EXCEPTION_STORM);
	if (stuck && peer__is_awaited_by(peer, stuck->wait))
		finding->explains |= KIND(STUCK_AWAITS);
	if (call && parked_place__blocks_threads(call) && !seen->blocked.all.count)
		finding->explains |= KIND(STALLED);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct charge charge = find_worst(seen, limit);
	const struct peer_event *sum;

	if (!charge.peer)
		return;
	sum = &charge.stretch->sum;
	describe(&charge, limit, finding);
	finding__of_peer(finding, seen, charge.peer, charge.stretch);
	finding->advice = advice[charge.complaint];
	if (sum->given_up + sum->dropped > MAX(sum->answers, (int64_t)charge.stretch->count))
		finding->severity = SEVERITY_CRITICAL;
	finding__number(finding, "latency", MEASURE_NS,
			amount__scale(sum->latency.total_ns, sum->answers, 1));
	finding__number(finding, "waiting", MEASURE_COUNT, sum->waiting);
	finding__number(finding, "given_up", MEASURE_COUNT, sum->given_up ?: UNKNOWN);
	finding__number(finding, "dropped", MEASURE_COUNT, sum->dropped ?: UNKNOWN);
	finding__number(finding, "failed_connects", MEASURE_COUNT, sum->failed_connects ?: UNKNOWN);
	explain(seen, limit, charge.peer, finding);
}

/*
 * Each call costs a few microseconds to watch, which only a process that is flat out would notice.
 * That one is watched for its first seconds, and then while it throws.
 */
static bool is_worth_watching(const struct observation *seen)
{
	for (size_t back = 0; back < SECONDS_NEEDED; back++) {
		const struct interval *second = observation__recent(seen, back);

		if (!second || second->counters.exception_count > 0 ||
		    amount__share(second->counters.cpu_ns, second->ns) <
			    observation__cores(seen) / 3)
			return true;
	}
	return false;
}

static struct interest wants(const struct observation *seen, const struct thresholds *limit)
{
	struct interest wanted = { is_worth_watching(seen) ? SUBJECT_PEERS : 0 };

	tally_for_each(struct observed_peer, peer, &seen->peers.all) {
		const struct peer_stretch *latest = &peer->latest;

		if (!peer__is_current(peer, seen))
			continue;
		if (complaint_of(&latest->seconds[latest->count - 1].figures, limit->peer_ns) ||
		    complaint_of(&latest->sum, limit->peer_ns))
			wanted.subjects |=
				SUBJECT_PEERS | (latest->sum.waiting + latest->sum.connecting
							 ? peer__wants_caller(peer, seen).subjects
							 : 0);
	}
	return wanted;
}

const struct rule slow_peer_rule = { SUBJECT_PEERS, judge, .wants = wants };
