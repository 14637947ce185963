/* One look, from the side of the process that asks for it. */
#pragma once

#include "base/worker.h"
#include "user/heap/look.h"
#include "user/heap/options.h"

struct look_job {
	/* The caller sets these three. */
	const struct look_kind *kind;
	struct look_delivery delivery;
	int64_t wall_offset; /* from the monotonic clock to that of events */

	struct worker worker; /* poll when its output is readable */
	int64_t began;
	struct look_progress progress;
	bool has_answered;
	char *failure;
};

/* Starts the reader on @runtime, which is that of the delivery's pid. 0 or a negative errno. */
int look_job__start(struct look_job *job, const struct clr_runtime *runtime,
		    const struct heap_options *options, const struct chain_options *chains);
/* Delivers what has come. False once it is over, and then @failure says why if it has failed. */
bool look_job__poll(struct look_job *job);
void look_job__end(struct look_job *job);
