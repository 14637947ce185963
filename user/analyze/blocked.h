/* The threads of one process that waited for a lock at the latest look. All zeroes is none. */
#pragma once

#include "base/vec.h"
#include "user/model/event.h"

struct blocked_threads {
	VEC(struct event *) all; /* of EVENT_BLOCKED, with one time */
};

/* Takes all the events of one process. */
void blocked_threads__handle(struct blocked_threads *blocked, const struct event *event);
struct blocked_threads blocked_threads__copy(const struct blocked_threads *blocked);
void blocked_threads__free(struct blocked_threads *blocked);

/* NULL unless that thread waits. */
const struct event *blocked_threads__find(const struct blocked_threads *blocked, int64_t tid);

/* Each of its threads waits for a lock that the next one holds. */
struct deadlock {
	VEC(const struct event *) links;
	bool has_timeout; /* so it will end by itself */
};

/* The cycle whose lowest tid is that of @first; false if there is none. Free its links. */
bool blocked_threads__deadlock(const struct blocked_threads *blocked, const struct event *first,
			       struct deadlock *deadlock);

/* The threads that wait for one lock. */
struct lock_queue {
	const struct event *first;
	size_t waiters, deadlocked;
};

typedef VEC(struct lock_queue) lock_queues;

/* Those in a deadlock first, and then the longest. Free the result. */
lock_queues blocked_threads__queues(const struct blocked_threads *blocked);

/* Free what these return. */
/* Monitor Bank.Ledger (System.Object) */
char *blocked_event__lock(const struct blocked_event *blocked);
/* 4711 "worker" in Bank.Debit(), for the thread of an EVENT_BLOCKED */
char *blocked_event__waiter(const struct event *event);
/* The same for the owner, or what is known in its place. */
char *blocked_event__owner(const struct blocked_event *blocked);
