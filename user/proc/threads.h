/* What the names and scheduler figures of a process's threads tell. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* An enum gc_mode, or UNKNOWN until the runtime has set up its collector. */
int64_t threads__gc_mode(int proc_fd);

struct thread_record {
	pid_t tid;
	int64_t run_queue_ns;
	uint8_t role;
	bool is_name_settled;
};

/* The threads as they were last seen. All zeroes is an empty one. */
struct thread_census {
	VEC(struct thread_record) threads; /* by tid */
	int64_t pool_workers;
	bool has_new_threads; /* which may not have their names yet */
};

/* Looks again. Returns how long the threads have waited for a CPU since last time, or UNKNOWN. */
int64_t thread_census__update(struct thread_census *census, int proc_fd);
void thread_census__free(struct thread_census *census);
