/*
 * The chains of the requests in flight. Kestrel keeps no reference to the task that serves a
 * connection or a stream, its root. That is searched for once, and from then on only followed.
 */
#pragma once

#include "clr/library/async/chains.h"
#include "clr/walk/quick_search.h"
#include "clr/walk/search.h"

struct in_flight {
	struct async_reader *reader;
	struct kestrel kestrel;

	struct set roots; /* by the protocol that they serve, as of @roots_window */
	uint64_t roots_window;
	struct quick_search quick;
	struct heap_search slow; /* what it has found is yet to be looked at */

	/* Of one reading. */
	struct async_chains *chains;
	VEC(struct kestrel_request) unplaced;
};

/* @flight must not be moved afterwards. */
void in_flight__init(struct in_flight *flight, struct async_reader *reader);

/*
 * Replaces what @chains held with one chain for each request. It walks no heap, so a request whose
 * root is not near at hand has WAITS_NOT_FOUND. Returns 0, or an error for heap_search__explain().
 */
int in_flight__read(struct in_flight *flight, struct async_chains *chains);
bool in_flight__needs_walk(const struct in_flight *flight);
/* Walks the heap for the roots that the last reading has missed. Returns the same. */
int in_flight__walk(struct in_flight *flight);
