/* The suspended calls that one task holds, and what the innermost of them awaits. */
#pragma once

#include "clr/library/async/reader.h"

#define CALL_DEPTH_LIMIT 768
#define STATE_RUNNING (-1)

struct async_call {
	struct async_site *site;
	int32_t state;		  /* the number of the await that it is at, from 0 */
	struct clr_object locals; /* the box, state machine or continuation with its variables */
};

struct async_calls {
	size_t count;
	struct async_call all[CALL_DEPTH_LIMIT]; /* outermost first */
};

enum task_progress {
	TASK_IS_OVER, /* or it is an idle box of a pool, or a copy that a collection left behind */
	TASK_IS_RUNNING,
	TASK_IS_PARKED,
	TASK_HAS_YIELDED,
	TASK_IS_TOO_DEEP,
};

struct awaiting {
	uint64_t awaited; /* 0 if the awaiter does not tell */
	uint64_t awaiter; /* the object that refers to it */
	uint64_t resumer; /* what it should have as its continuation */
};

/* Of any task. */
bool task__is_pending(struct async_reader *reader, struct clr_object task);

/* Appends the calls of a box or a runtime task. A runtime task hides them while it runs. */
enum task_progress task__read_calls(struct async_reader *reader, struct clr_object task,
				    struct async_calls *calls, struct awaiting *awaiting);

/* An async iterator is awaited itself, and not through its box. This gives the box. */
struct clr_object machine__box(struct async_reader *reader, struct clr_object machine);
/* What a task will run once it is complete: a box, a delegate, a list of those, or null. */
struct clr_object task__continuation(struct async_reader *reader, struct clr_object task);

/* The object of @role whose method @call is, or null. */
struct clr_object async_call__owner(struct async_reader *reader, const struct async_call *call,
				    enum async_role role);
