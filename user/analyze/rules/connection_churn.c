/* The process connects anew for nearly every call to a peer. */
#include "user/analyze/rules/piles.h"
#include "user/analyze/rules/waiting.h"

#define SECONDS_NEEDED 3
/* A handshake or a login takes round trips of its own. */
#define ANSWERS_PER_HANDSHAKE 5

static bool churns(const struct peer_event *figures, int64_t ns, const struct thresholds *limit)
{
	/* A call that fails takes its connection with it, which explains the next. */
	int64_t connects = figures->connects - figures->given_up - figures->dropped;
	bool has_handshake =
		figures->protocol == PROTOCOL_TLS || figures->protocol == PROTOCOL_POSTGRES;

	if (connects <= 0 ||
	    amount__scale(connects, MAX(ns, NS_PER_SEC), NS_PER_SEC) < limit->connect_rate)
		return false;
	return figures->multiplexed ||
	       (figures->answers >= connects / 2 &&
		figures->answers / (has_handshake ? ANSWERS_PER_HANDSHAKE : 1) * 3 <= connects * 4);
}

/* A pool that fills up makes its connections in a burst. */
static bool keeps_churning(const struct peer_stretch *stretch, const struct thresholds *limit)
{
	size_t seconds = 0;

	for (size_t i = 0; i < stretch->count; i++)
		seconds += churns(&stretch->seconds[i].figures, NS_PER_SEC, limit);
	return seconds >= SECONDS_NEEDED && seconds * 2 > stretch->count;
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	const struct observed_peer *worst = NULL;
	const struct peer_stretch *stretch;
	int64_t rate, left_open;

	tally_for_each(struct observed_peer, peer, &seen->peers.all)
		if (keeps_churning(&peer->costliest, limit) &&
		    (!worst || peer->costliest.sum.connects > worst->costliest.sum.connects))
			worst = peer;
	if (!worst)
		return;
	stretch = &worst->costliest;
	rate = amount__scale(stretch->sum.connects, stretch->ns, NS_PER_SEC);
	left_open = stretch->sum.open - stretch->seconds->figures.open;
	finding__say(finding, "a new connection is made for nearly every call to %s, %s a second",
		     worst->label, units__count(rate).text);
	if (left_open > stretch->sum.connects / 4)
		finding__say(finding, ", and %s were left open", units__count(left_open).text);
	if (piles__are_sockets(seen, limit, left_open))
		finding->explains |= KIND(RESOURCE_LEAK);
	finding__of_peer(finding, seen, worst, stretch);
	finding__number(finding, "per_second", MEASURE_COUNT, rate);
	finding->severity = severity__of(rate, limit->connect_rate);
	finding->advice = "Keep one HttpClient or data source and share it, or use "
			  "IHttpClientFactory. If that is so already, see whether the peer answers "
			  "with 'Connection: close'. Each connection holds a port for a minute.";
}

static struct interest wants(const struct observation *seen, const struct thresholds *limit)
{
	struct interest wanted = { 0 };

	tally_for_each(struct observed_peer, peer, &seen->peers.all)
		if (peer__is_current(peer, seen) &&
		    churns(&peer->latest.sum, peer->latest.ns, limit))
			wanted.subjects |=
				SUBJECT_PEERS |
				(peer->latest.count > 1 ? peer__wants_caller(peer, seen).subjects
							: 0);
	return wanted;
}

const struct rule connection_churn_rule = { SUBJECT_PEERS, judge, .wants = wants };
