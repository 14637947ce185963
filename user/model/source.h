/* Where events come from: live capture or a recording. */
#pragma once

#include "user/model/event.h"

/* What can be asked for. Recordings hold these bits: add, never renumber. */
enum subject {
	SUBJECT_GC = 1 << 0,
	SUBJECT_JIT = 1 << 1,
	SUBJECT_EXCEPTIONS = 1 << 2, /* EVENT_EXCEPTION and EVENT_THROWS */
	SUBJECT_LOCKS = 1 << 3,
	SUBJECT_ALLOC = 1 << 4,
	SUBJECT_CPU = 1 << 5,	  /* EVENT_SAMPLE, on a CPU */
	SUBJECT_OFF_CPU = 1 << 6, /* EVENT_SAMPLE, off it */
	SUBJECT_THREADS = 1 << 7, /* EVENT_THREAD for every thread, at once and then each second */
	SUBJECT_PAUSES = 1 << 8,  /* needs SUBJECT_GC */
	SUBJECT_USAGE = 1 << 9,	  /* the process and cgroup fields of EVENT_COUNTERS */
	SUBJECT_RUNTIME = 1 << 10,
	SUBJECT_CALLS = 1 << 11,
	/* Only in a mask of stacks, to ask for those of induced GCs. SUBJECT_GC asks for all. */
	SUBJECT_INDUCED_GC = 1 << 12,
	SUBJECT_UNMANAGED = 1 << 13, /* EVENT_UNMANAGED and EVENT_MEMORY */
	SUBJECT_HEAP = 1 << 14,	     /* looks at the heap: see struct heap_options */
	SUBJECT_AWAITS = 1 << 15,    /* looks at pending async calls */
	SUBJECT_REQUESTS = 1 << 16,  /* looks at requests in flight */
	SUBJECT_REQUEST_SAMPLES = 1 << 17,
	SUBJECT_ENDPOINTS = 1 << 18, /* EVENT_ENDPOINT for each route, once */
	SUBJECT_PEERS = 1 << 19,
	SUBJECT_ROUTES = 1 << 20,
	SUBJECT_TLS = 1 << 21,	      /* with SUBJECT_ROUTES: read requests inside TLS */
	SUBJECT_RESOURCES = 1 << 22,  /* EVENT_RESOURCE for descriptors and threads */
	SUBJECT_ASSEMBLIES = 1 << 23, /* EVENT_RESOURCE for assemblies */
};

/* The subjects that are read from a process's heap, and need no probe. */
#define SUBJECTS_OF_LOOKS                                                                          \
	(SUBJECT_HEAP | SUBJECT_AWAITS | SUBJECT_REQUESTS | SUBJECT_REQUEST_SAMPLES |              \
	 SUBJECT_ENDPOINTS)

/* By bit number, ending in NULL. */
extern const char *const subject_names[];

/* The subjects that send events of @kind; 0 if they come whatever is traced. */
uint32_t event_kind__subjects(enum event_kind kind);

/* What to trace in a process. Samples, threads, pauses and looks always carry their stacks. */
struct interest {
	uint32_t subjects;
	uint32_t stacks; /* the subjects whose events should carry a stack */
};

enum source_state {
	SOURCE_MORE,
	SOURCE_ENDED, /* the recording is over, or the last process asked for by pid has exited */
};

struct source;

struct source_ops {
	/* Sends what is ready, waiting up to @timeout_ms. An enum source_state or a negative errno.
	 */
	int (*poll)(struct source *source, int timeout_ms);
	/* The present, by the clock of the events. */
	int64_t (*now)(const struct source *source);
	/* Stops tracing, and sends what is left. */
	void (*finish)(struct source *source);
	void (*free)(struct source *source);
	/*
	 * Traces @extra in one process, on top of what all get and in place of its earlier extra.
	 * Not to be called from a sink. NULL in a recording.
	 */
	void (*focus)(struct source *source, const struct process *process, struct interest extra);
};

struct source {
	const struct source_ops *ops;
	/* Readable when polling is urgent; poll every SOURCE_POLL_MS anyway. -1 in a recording. */
	int fd;
	/* Of the command after "--", once it has ended, as a shell would give it. Else 0. */
	int exit_status;
};

#define SOURCE_POLL_MS 100
