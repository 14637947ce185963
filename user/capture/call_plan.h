/*
 * Where the four breakpoints of a thread should be. A method has several bodies as it goes through
 * the tiers. Counting comes first, and takes the entry of each body that may still be called. What
 * is left times calls: at a body's returns if they all fit, else in its most frequent callers.
 * For an async method it goes where the task is completed, and then where the first run returns.
 */
#pragma once

#include "bpf/wire.h"
#include "user/capture/method_exits.h"

#define BODY_LIMIT 32
#define CALL_SITE_LIMIT 64

struct method_body {
	uint64_t start;
	uint64_t method_id;    /* 0 for precompiled code */
	bool is_osr;	       /* a running call moves into it, so it is never called */
	bool is_state_machine; /* of the async method or iterator that is watched */
	struct method_exits exits;
	struct state_store completion, failure; /* of its task; both or neither have an address */

	int64_t loaded_ns; /* 0 if before the run */
	bool was_called;
	bool is_superseded;
};

struct call_plan {
	bool is_async;	     /* or an iterator: a state machine of its name has been seen */
	bool machine_counts; /* that is a struct, whose first runs show every call */
	struct method_body bodies[BODY_LIMIT];
	size_t body_count;
	struct call_site {
		uint64_t return_address, count;
	} sites[CALL_SITE_LIMIT];
};

struct breakpoint_choice {
	struct chosen_point {
		uint64_t address;
		uint32_t roles;
	} points[BREAKPOINT_LIMIT]; /* the most needed first */
	size_t count;
	size_t uncounted; /* bodies that may be called, and got no breakpoint */
};

/* NULL if there is none. */
struct method_body *call_plan__body(struct call_plan *plan, uint64_t start);
/* False if there is no room. */
bool call_plan__add(struct call_plan *plan, const struct method_body *body);
void call_plan__remove(struct call_plan *plan, struct method_body *body);

/* Notes a call. True if it is of a kind that was not seen before, and may change the choice. */
bool call_plan__called(struct call_plan *plan, struct method_body *body, uint64_t return_address);
/* Makes earlier calls count for less. */
void call_plan__age(struct call_plan *plan);

struct breakpoint_choice call_plan__choose(const struct call_plan *plan, bool timing);
/* Zero if @address is not among them. */
uint32_t breakpoint_choice__roles(const struct breakpoint_choice *choice, uint64_t address);
/* Whether a call of @body that is to return to @return_address would be seen to end. */
bool breakpoint_choice__times(const struct breakpoint_choice *choice,
			      const struct method_body *body, uint64_t return_address);
