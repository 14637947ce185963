/*
 * The way up: which tasks nothing awaits, and the links by which the rest can be reached from
 * those. Many tasks, such as that of Task.WhenAll, do not know the tasks that they wait for.
 */
#pragma once

#include "clr/library/async/calls.h"

struct async_top {
	uint64_t task;
	uint64_t blocker; /* the event of a thread that waits for it, or 0 */
};

struct async_tops {
	VEC(struct async_top) all;
	VEC(struct async_parent {
		uint64_t task;
		uint64_t parent;
	})
	parents; /* of the others: one call that awaits each */
};

/*
 * If the task at @address is pending, adds it to the one list or the other, and adds the reader's
 * links. Needs the reader's ranges.
 */
void async_tops__climb(struct async_tops *tops, struct async_reader *reader, uint64_t address);

/* Calls that await each other in a circle have no top, so this adds one of each circle. */
void async_tops__break_cycles(struct async_tops *tops);
/* Sorts the tops, leaving each once, and the reader's links. */
void async_tops__sort(struct async_tops *tops, struct async_reader *reader);
void async_tops__free(struct async_tops *tops);
