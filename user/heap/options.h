/* What can be asked of the looks that read a process's heap. */
#pragma once

#include "base/util.h"

/*
 * A process gets its first look as soon as SUBJECT_HEAP is asked of it, and one look runs at a
 * time. One that fails is an EVENT_LOST of HEAP_LOST, and no EVENT_HEAP.
 */
struct heap_options {
	int64_t interval_ns;   /* from the start of a process's look to its next; 0 for only one */
	bool is_paced;	       /* wait longer where looks would take over a twentieth of the time */
	int64_t burst_ns;      /* the same by their CPU time, once they have taken this much */
	int64_t grace_ns;      /* how long the end of a capture waits for looks of any kind */
	bool shows_progress;   /* of a long look, on stderr */
	bool reads_swap;       /* bring back what has been swapped out */
	const char *only_type; /* a glob: find who holds these types */
	int64_t memory_limit;  /* of the reader; 0 for the default */
	int64_t timeout_ns;    /* 0 for the default */
	size_t row_limit;      /* of types, and of nodes; 0 for the default. The largest are kept */
};

/*
 * Of looks at pending calls and at requests, which are run in the same way. They have the limits
 * of a look at the heap, and one that fails is an EVENT_LOST with the name of its subject.
 */
struct chain_options {
	int64_t interval_ns; /* as above; looks that repeat are always paced */
	bool with_paths;     /* of requests */
	int sample_hz;	     /* the most for SUBJECT_REQUEST_SAMPLES; 0 for the default */
};
