/* The threads that the runtime knows of. Needs CLR_THREADS. */
#pragma once

#include "base/vec.h"
#include "clr/layout.h"

struct clr_threads {
	VEC(uint64_t) all; /* the addresses of their Thread structures */
};

/* Replaces what @threads held. It can fail when a thread ends meanwhile. */
bool clr_threads__read(struct clr_threads *threads, const struct clr_layout *layout,
		       struct peek *peek);
