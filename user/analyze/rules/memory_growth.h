/* Which part of a process's memory keeps growing, and the evidence that says why. */
#pragma once

#include "user/analyze/rules/rule.h"

/* Every process grows as it starts, and a wait for a trigger can last for days. */
#define CALM_NS (30 * NS_PER_SEC)
/* The slowest growth that is worth a look is this part of the threshold. */
#define SLOWEST_DIVISOR 16

/* A limit that will be reached within this time is critical. */
#define SOON_NS (600 * NS_PER_SEC)

struct memory_growth {
	enum level part; /* means nothing without growth */
	struct growth growth;
	bool is_reachable;	     /* else it is of the heap with its garbage, or of no heap */
	struct heap_holders holders; /* of what is reachable, those that grew most */
	const struct heap_holder *holder; /* the one with most of the growth, or NULL */
};

/* Of the parts that grow, the one that grows most. */
struct memory_growth memory_growth__find(const struct observation *seen,
					 const struct thresholds *limit);
void memory_growth__free(struct memory_growth *found);
/* True if it has a holder, and the way there leads through @step. */
bool memory_growth__is_held_by(const struct memory_growth *found, const char *step);

/* The stack of the method that took most of @bytes of native memory, or NULL. */
const struct stack *native_growth__taker(const struct observation *seen, int64_t bytes);
/* Stacks are traced only once growth has been seen. True if they cover enough of @bytes. */
bool native_growth__is_traced(const struct observation *seen, int64_t bytes);
/* True if the heap grows by what pending async calls hold, or by the requests that wait. */
bool memory_growth__is_of_waiters(const struct observation *seen, const struct thresholds *limit);
