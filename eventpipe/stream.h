/* Reads a nettrace stream of version 4 as it arrives. All of it may be hostile. */
#pragma once

#include "eventpipe/event_type.h"

struct stream_event {
	const struct event_type *type; /* NULL if its description could not be read */
	uint64_t tid;		       /* inside the process's PID namespace */
	int64_t since_start_ns;
	struct cursor payload;
};

/* Set the first two, and leave the rest zero. */
struct nettrace_stream {
	void (*visit)(void *context, const struct stream_event *event);
	void *context;

	int64_t start_ns; /* by the process's monotonic clock */
	int64_t dropped;  /* by the runtime; the caller may reset it */
	bool has_ended;

	uint64_t offset;
	VEC(struct described_type {
		uint32_t id;
		bool is_whole;
		struct event_type type;
	})
	types;
	VEC(struct thread_sequence {
		uint64_t thread;
		uint32_t latest;
	})
	sequences;
};

/* Returns how many bytes it has used, or -1 if they are malformed. Offer the rest again. */
ssize_t nettrace_stream__read(struct nettrace_stream *stream, const void *bytes, size_t size);
void nettrace_stream__free(struct nettrace_stream *stream);
