/* A chain is the logical stack of an async call: those that await each other, and what comes last.
 */
#pragma once

#include "clr/library/async/call_threads.h"
#include "clr/library/async/waits.h"
#include "clr/library/kestrel.h"

#define CHAIN_LIMIT 500000

struct async_step {
	uint32_t site; /* an index into the reader's */
	int32_t state;
};

struct async_chain {
	size_t first_step, depth; /* outermost first */
	struct async_wait wait;

	/* Unless its tid is 0, a thread runs or blocks below the first @thread_depth steps. */
	struct call_thread thread;
	size_t thread_depth;

	struct chain_request {
		bool exists, has_client_gone;
		const char *method, *protocol, *route, *path;
		int64_t age_ns;
	} request;

	/* What it awaits last, the object that does so, and the only window where both are there.
	 */
	uint64_t awaited, awaiter;
	uint64_t window; /* 0 if they are old */
};

struct async_chains {
	VEC(struct async_chain) all;
	VEC(struct async_step) steps;
	uint64_t torn; /* chains that were left out */
	const char *incomplete;
};

/* Where a reading began, so that it can be undone if a collection has spoilt it. */
struct chains_mark {
	size_t chains, steps;
	uint64_t torn;
};

struct chains_mark async_chains__mark(const struct async_chains *chains);
void async_chains__rewind(struct async_chains *chains, struct chains_mark mark);

/*
 * Adds one chain for each call that the task at @top finally waits for. @blocker is the event of a
 * thread that waits for that task, or 0.
 */
void async_chains__add_all(struct async_chains *chains, struct async_reader *reader, uint64_t top,
			   uint64_t blocker);

/*
 * Adds the one chain of @request, or counts it as torn. @root is the task with its loop. Without
 * one it is taken to be running if @is_on_thread.
 */
void async_chains__add_request(struct async_chains *chains, struct async_reader *reader,
			       const struct kestrel_request *request, uint64_t root,
			       bool is_on_thread);
/* The thread that is in the synchronous start of @request, if any. */
struct call_thread request__find_thread(struct async_reader *reader,
					const struct kestrel_request *request);
