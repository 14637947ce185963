/* The last look of each process at its pending calls, or at its requests, and its groups. */
#pragma once

#include "base/vec.h"
#include "user/model/source.h"

/* Chains, or requests, that have the same route and stack and wait for the same. */
struct chain_group {
	const struct event *first; /* an EVENT_AWAIT or an EVENT_REQUEST; of those, the oldest */
	const struct await_target *wait;
	const char *request_method, *route; /* the first is NULL unless they serve requests */
	const struct frame *own;	    /* the app's innermost frame, or NULL */
	bool is_idle;
	int64_t count;
	/* UNKNOWN for an EVENT_AWAIT. */
	int64_t gone_count, youngest_ns, oldest_ns;
	uint64_t place; /* a hash of the frames that count */
};

/* All zeroes is one that has had no event. */
struct chain_look {
	const struct process *process;
	bool is_exact;	       /* keeps apart stacks that differ only in the frames of libraries */
	struct event *summary; /* NULL until a look is complete */
	VEC(struct event *) parts;
	VEC(struct chain_group) groups; /* the app's own first, idle ones last, and by count */
	char *failure;			/* of the last try, if that failed */
	VEC(struct event *) arriving;
};

/* Takes any event. @subject is SUBJECT_AWAITS or SUBJECT_REQUESTS. True if it completes a look. */
bool chain_look__add(struct chain_look *look, uint32_t subject, const struct event *event);
/* Of its last look. */
struct chain_look chain_look__copy(const struct chain_look *look);
void chain_look__free(struct chain_look *look);

struct chain_looks {
	uint32_t subject;
	bool are_exact;
	VEC(struct chain_look) all;
};

/* Returns the look that @event completes, or NULL. It is lent until the next event. */
const struct chain_look *chain_looks__add(struct chain_looks *looks, const struct event *event);
struct chain_look *chain_looks__find(const struct chain_looks *looks,
				     const struct process *process);
void chain_looks__free(struct chain_looks *looks);

#define ROUTE_LABEL_SIZE 544
/* "GET /orders/{id}". Returns @out. */
char *route__label(char out[ROUTE_LABEL_SIZE], const char *method, const char *route);
