/* A source at the pace of a clock: live capture as it comes, a recording as fast as is asked. */
#pragma once

#include "base/vec.h"
#include "user/model/source.h"

/* Set @sink, open a source onto feed__input(), and then set @source. */
struct feed {
	struct event_sink sink;
	struct source *source;
	int state;	    /* an enum source_state or a negative errno */
	int64_t start, now; /* by the clock of the events; 0 before the first step */

	/* Read from a recording, and not yet due. */
	VEC(struct event *) ahead;
	size_t next;
	int source_state;
};

struct event_sink feed__input(struct feed *feed);
void feed__free(struct feed *feed);

bool feed__is_recording(const struct feed *feed);
/* Sends what is ready, waiting up to @ns for it; or the next @ns of a recording, at once. */
void feed__step(struct feed *feed, int64_t ns);
