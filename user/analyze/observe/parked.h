/* Where one process's async calls, or its requests, were parked, look after look. */
#pragma once

#include "user/analyze/chain_looks.h"
#include "user/model/tally.h"

#define SIGHTINGS_KEPT 6

struct sighting {
	int64_t time, count;
	int64_t gone_count, oldest_ns; /* of requests; else 0 */
	bool has_holders;	       /* of the semaphore that they wait for */
};

/* Calls of one route that wait for the same thing in the same place. */
struct parked_place {
	struct tally_entry entry;
	struct event *example;		 /* from the latest look */
	const struct await_target *wait; /* these three point into it */
	const char *request_method, *route;
	/* From the latest looks, all of which had it; oldest first. */
	struct sighting sightings[SIGHTINGS_KEPT];
	size_t count;
};

/* All zeroes is one that has had no look. */
struct parked {
	struct chain_look arriving;
	struct tally places; /* of the latest look, without the idle; the app's own come first */
	int64_t looks;
	int64_t looked_at, look_ns; /* of the latest */
};

/* Takes any event. @subject is SUBJECT_AWAITS or SUBJECT_REQUESTS. */
void parked__add(struct parked *parked, uint32_t subject, const struct event *event);
void parked__free(struct parked *parked);

/* Other calls that are in the method which takes the semaphore, and so may hold its permits. */
const struct parked_place *parked__find_holders(const struct parked *parked,
						const struct parked_place *place);

static inline const struct sighting *parked_place__latest(const struct parked_place *place)
{
	return &place->sightings[place->count - 1];
}

/* Whether each of its calls keeps a thread waiting too. */
static inline bool parked_place__blocks_threads(const struct parked_place *place)
{
	return place->example->tid != UNKNOWN;
}
