#include "user/analyze/observe/peers.h"

#include "base/text.h"
#include "user/analyze/observe/amounts.h"
#include "user/model/traffic.h"

#define PEER_LIMIT 128
/* What each counts for, beside the time that was really spent waiting. */
#define FAILURE_NS NS_PER_SEC
#define CONNECT_NS (10 * NS_PER_MS)

static void release_peer(struct tally_entry *entry)
{
	free(container_of(entry, struct observed_peer, entry)->label);
}

static int64_t cost_of(const struct peer_event *peer)
{
	return amount__known(peer_event__time_spent(peer)) +
	       amount__scale(peer->failed_connects + peer->dropped + peer->given_up, 1,
			     FAILURE_NS) +
	       amount__scale(peer->connects, 1, CONNECT_NS);
}

static struct peer_event figures_of(const struct peer_event *peer)
{
	return (struct peer_event){
		.protocol = peer->protocol,
		.multiplexed = peer->multiplexed == true,
		.interval_ns = amount__known(peer->interval_ns),
		.answers = amount__known(peer->answers),
		.latency = { amount__known(peer->latency.total_ns),
			     amount__known(peer->latency.p50_ns) },
		.given_up = amount__known(peer->given_up),
		.given_up_ns = amount__known(peer->given_up_ns),
		.dropped = amount__known(peer->dropped),
		.connects = amount__known(peer->connects),
		.failed_connects = amount__known(peer->failed_connects),
		.waiting = amount__known(peer->waiting),
		.oldest_wait_ns = amount__known(peer->oldest_wait_ns),
		.connecting = amount__known(peer->connecting),
		.open = amount__known(peer->open),
	};
}

static void add_figures(struct peer_event *sum, const struct peer_event *next)
{
	sum->protocol = next->protocol == UNKNOWN ? sum->protocol : next->protocol;
	sum->multiplexed |= next->multiplexed;
	amount__add(&sum->answers, next->answers);
	amount__add(&sum->latency.total_ns, next->latency.total_ns);
	amount__add(&sum->given_up, next->given_up);
	amount__add(&sum->given_up_ns, next->given_up_ns);
	amount__add(&sum->dropped, next->dropped);
	amount__add(&sum->connects, next->connects);
	amount__add(&sum->failed_connects, next->failed_connects);
	sum->waiting = MAX(sum->waiting, next->waiting);
	sum->oldest_wait_ns = MAX(sum->oldest_wait_ns, next->oldest_wait_ns);
	sum->connecting = MAX(sum->connecting, next->connecting);
	sum->open = MAX(sum->open, next->open);
}

static void extend(struct peer_stretch *stretch, struct peer_second next)
{
	struct peer_second *seconds = stretch->seconds;

	while (stretch->count == PEER_SECONDS ||
	       (stretch->count && next.start - seconds->start > PEER_SECONDS * NS_PER_SEC))
		memmove(seconds, seconds + 1, --stretch->count * sizeof(*seconds));
	seconds[stretch->count++] = next;
	stretch->start = seconds->start;
	stretch->ns = amount__known(next.start - stretch->start) + next.figures.interval_ns;
	stretch->sum = (struct peer_event){ .protocol = UNKNOWN };
	for (size_t i = 0; i < stretch->count; i++)
		add_figures(&stretch->sum, &seconds[i].figures);
}

static void add_second(struct peers *peers, const struct event *event)
{
	struct peer_second second = { MAX(event->time, 0), figures_of(&event->peer) };
	struct tally_key key = { .name = event->peer.address ?: "", .id = event->peer.port };
	struct observed_peer *peer;

	peers->all.layout = (struct tally_layout){ PEER_LIMIT, .entry_size = sizeof(*peer),
						   .release = release_peer };
	peer = tally__add(&peers->all, key, cost_of(&second.figures));
	free(peer->label);
	peer->label = peer_event__label(&event->peer);
	extend(&peer->latest, second);
	if (cost_of(&peer->latest.sum) >= cost_of(&peer->costliest.sum))
		peer->costliest = peer->latest;
}

static void add_caller(struct peers *peers, const struct event *event,
		       const struct await_target *wait, int64_t count)
{
	bool is_unnamed = text__equal(wait->text, "data on a socket");

	if ((wait->peer_address || is_unnamed) && stack__own_frame(event->stack))
		tally__note(&peers->callers, wait->peer_address, wait->peer_port, event->stack,
			    count);
}

void peers__add(struct peers *peers, const struct event *event)
{
	if (event->kind == EVENT_PEER)
		add_second(peers, event);
	else if (event->kind == EVENT_AWAIT)
		add_caller(peers, event, &event->await.wait, event->await.count);
	else if (event->kind == EVENT_REQUEST)
		add_caller(peers, event, &event->request.wait, 1);
}

void peers__free(struct peers *peers)
{
	tally__free(&peers->all);
	tally__free(&peers->callers);
}

static bool is_at(const struct observed_peer *peer, const char *address, int64_t port)
{
	return peer->entry.key.id == port && text__equal(peer->entry.key.name, address);
}

bool peer__is_awaited_by(const struct observed_peer *peer, const struct await_target *wait)
{
	return is_at(peer, wait->peer_address, wait->peer_port);
}

const struct stack *peers__caller(const struct peers *peers, const struct observed_peer *peer)
{
	const struct tally_entry *most = NULL;

	/* A socket that closes during a look has no address, and so needs there to be only one. */
	tally_for_each(struct tally_entry, caller, &peers->callers)
		if ((is_at(peer, caller->key.name, caller->key.id) ||
		     (!*caller->key.name && peers->all.entries.count == 1)) &&
		    (!most || caller->weight > most->weight))
			most = caller;
	return most ? most->key.stack : NULL;
}
