/* The runtime knows its threads by the tids that they have inside its own PID namespace. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "user/model/process.h"

struct thread_id {
	pid_t inside, outside;
};

/* All zeroes is an empty one. */
struct thread_ids {
	VEC(struct thread_id) all;
	int64_t listed_at;
};

/*
 * The tid here of the thread that is @inside to @process, or UNKNOWN. One that is not known has the
 * threads listed again, unless that was done after the monotonic time @since.
 */
int64_t thread_ids__outside(struct thread_ids *ids, const struct process *process, uint64_t inside,
			    int64_t since);
