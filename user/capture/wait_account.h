/* Turns one thread's records of waits into samples. bpf/waits.bpf.c says what those hold. */
#pragma once

#include "base/vec.h"
#include "bpf/wire.h"
#include "user/model/stack.h"

struct known_stack {
	const struct stack *stack; /* NULL if there is none */
	bool is_idle;
};

/* Takes a reference to the new stack, and drops that to the old. */
void known_stack__set(struct known_stack *known, struct known_stack value);

/* All zeroes is an empty one. */
struct wait_account {
	/* The latest wait whose own stack was seen, until it is known to have ended. */
	struct seen_wait {
		struct known_stack where;
		uint64_t since, sent_ns;
		uint32_t site, stands_for;
	} open;
	uint64_t seen_ns;

	/* For the waits that ended unseen: those like them that were seen. */
	struct wait_group {
		uint64_t sent_ns;
		struct known_stack last;
		VEC(struct wait_share {
			struct known_stack where;
			double weight;
		})
		shares;
	} groups[WAIT_SITES][WAIT_LENGTHS];
};

struct wait_sink {
	/* @is_guessed if the time is that of other waits, which had no stack of their own. */
	void (*send)(const struct wait_sink *sink, struct known_stack where, int64_t ns,
		     bool is_guessed);
};

/* @found is the stack that came with @record. */
void wait_account__update(struct wait_account *account, const struct wire_thread *record,
			  struct known_stack found, const struct wait_sink *sink);
void wait_account__free(struct wait_account *account);
