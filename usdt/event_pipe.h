/*
 * EventPipe's switches in a live process, for a runtime built without LTTng. They belong to its
 * sessions: the runtime overwrites them whenever one of its provider starts or stops.
 */
#pragma once

#include "usdt/context.h"
#include "usdt/image.h"

/* An event has a bit for each session. clrbpf borrows that of the 64th, in the mask's last byte. */
#define EVENT_MASK 8
#define BORROWED_SESSION (1ULL << 63)

/* Verified addresses in the process. */
struct event_pipe {
	uint64_t provider;		   /* 0 if the runtime has LTTng */
	uint64_t gc_events[GC_MASK_COUNT]; /* 0 if its GC does not follow them */
};

/* What the real sessions ask for. */
struct event_pipe_sessions {
	uint64_t bits;
	struct provider_context context;
};

/* Returns the address of the provider's context, or 0 if any part is not as expected, or not yet.
 */
uint64_t event_pipe__find(struct event_pipe *found, const struct runtime_image *image,
			  const struct memory *memory, uint64_t bias);

bool event_pipe__read_sessions(const struct event_pipe *event_pipe, const struct memory *memory,
			       struct event_pipe_sessions *sessions);
