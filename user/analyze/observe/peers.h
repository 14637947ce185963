/* The peers of one process, second by second. All zeroes is none. */
#pragma once

#include "user/analyze/observe/ranking.h"
#include "user/model/event.h"

#define PEER_SECONDS 10

struct peer_second {
	int64_t start;
	struct peer_event figures; /* without its text, and with 0 for an unknown amount */
};

/* The seconds in which it had sockets or traffic, of ten in a row. */
struct peer_stretch {
	struct peer_second seconds[PEER_SECONDS];
	size_t count;
	struct peer_event sum; /* its levels are the highest */
	int64_t start, ns;
};

struct observed_peer {
	struct tally_entry entry; /* its name is the address, and its id the port */
	char *label;
	struct peer_stretch latest;
	struct peer_stretch costliest; /* by time waited, failures and connects */
};

struct peers {
	struct tally all;     /* of struct observed_peer */
	struct tally callers; /* calls that were seen to await each, by address, port and stack */
};

/* Takes any event. */
void peers__add(struct peers *peers, const struct event *event);
void peers__free(struct peers *peers);

bool peer__is_awaited_by(const struct observed_peer *peer, const struct await_target *wait);
/* The stack that was most often seen to await @peer, or NULL. */
const struct stack *peers__caller(const struct peers *peers, const struct observed_peer *peer);
