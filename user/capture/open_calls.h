/*
 * The calls that have begun and not yet ended, thread by thread. A call is known by where its
 * return address lies on the stack, which tells recursive calls apart, and shows that a call is
 * over once the thread is seen above that place.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct open_call {
	uint64_t slot; /* the address of its return address */
	int64_t began_ns;
	int64_t threw_ns; /* the first throw on its thread since; 0 for none */
	bool is_timed;	  /* were it to return, that would be seen */
};

struct open_calls {
	/* Called for each call whose end is known: it returned, or an exception left it. */
	void (*ended)(void *context, pid_t tid, const struct open_call *call, int64_t ended_ns,
		      bool threw);
	void *context;

	struct calling_thread *threads;
	size_t count;
};

void open_calls__begin(struct open_calls *calls, pid_t tid, struct open_call call);
/* Whether the thread's innermost call is at @slot, would be seen to return, and has not thrown. */
bool open_calls__is_inside(struct open_calls *calls, pid_t tid, uint64_t slot);
void open_calls__return(struct open_calls *calls, pid_t tid, uint64_t slot, int64_t ns);
void open_calls__throw(struct open_calls *calls, pid_t tid, int64_t ns);

/* Returns may have been missed, so none that is missing from here on implies an exception. */
void open_calls__returns_missed(struct open_calls *calls);
/* Takes those that threw and never returned to have ended so, and frees all. */
void open_calls__finish(struct open_calls *calls);
