/*
 * The calls of an async method whose tasks are not complete, and the pairing of each end with its
 * start. A call is known by the address of its state machine: on the stack until it first has to
 * wait, and then on the heap. Once a collection may have moved it, only its arguments are left.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "bpf/wire.h"

/* A state machine, as a breakpoint found it. */
struct machine_sight {
	int64_t ns;
	pid_t tid;
	uint64_t address, gc_epoch;
	uint64_t words[MACHINE_WORDS];
};

struct task_end {
	int64_t began_ns, ended_ns;
	pid_t tid; /* that made the call */
	bool threw;
	bool guessed; /* it was paired by its arguments */
};

struct pending_calls {
	void (*ended)(void *context, const struct task_end *end);
	void *context;
	int64_t given_up; /* calls that will not be timed; for the owner to take */

	VEC(struct pending_call *) calls, past; /* oldest first */
	VEC(struct loose_end *) loose_ends, lookalikes;
	bool has_followed_one; /* to the heap, and to its end */
};

/* @object_size is 0 for a struct. Without optimization the machine is an object from the start. */
void pending_calls__begin(struct pending_calls *pending, const struct machine_sight *machine,
			  size_t object_size);
/* The first run of a struct has returned, and the struct says which box it was copied to. */
void pending_calls__suspend(struct pending_calls *pending, const struct machine_sight *machine);
void pending_calls__end(struct pending_calls *pending, const struct machine_sight *machine,
			bool threw);

/* Pairs by their arguments the ends up to @until_ns that no address has explained. */
void pending_calls__settle(struct pending_calls *pending, int64_t until_ns);
void pending_calls__free(struct pending_calls *pending);
