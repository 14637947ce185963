/*
 * A look is a long read of a process's heap. Its reader runs in a worker and sends answers, which
 * the parent turns into events. To add a kind, write those two halves and a row in looks.c.
 */
#pragma once

#include "base/cursor.h"
#include "clr/walk/walk.h"
#include "user/model/source.h"

#define LOOK_TARGET_ENDED "it ended while its heap was being read"

enum look_id {
	LOOK_HEAP,
	LOOK_AWAITS,
	LOOK_REQUESTS,
	LOOK_REQUEST_SAMPLES,
	LOOK_ENDPOINTS,
	LOOK_KIND_COUNT,
};

/* The worker's files are the target's /proc/PID/mem and its pagemap. */
struct look_request {
	struct clr_image image;
	uint64_t memory_limit;
	int64_t timeout_ns;
	uint64_t row_limit;
	int32_t sample_hz;
	bool avoids_swap, with_paths;
	char only_type[1024]; /* "" for all */
	uint64_t hint_count;
	struct thread_hint hints[];
};

enum look_message {
	LOOK_PROGRESS, /* a struct look_progress */
	LOOK_ANSWER,
	LOOK_REFUSAL, /* a string */
};

struct look_progress {
	uint64_t done_bytes, total_bytes;
};

/* What a reader works with. CLR_HEAP is open. */
struct look_reader {
	const struct look_request *request;
	struct clr_runtime *runtime;
	struct walk_options walk; /* its memory, deadline and progress are for searches too */
};

/* What only the parent can find out about the target. Each returns a reference, or NULL. */
struct call_thread;

struct look_helper {
	const struct frame *(*name_code)(void *context, uint64_t address);
	/* NULL unless @thread is blocked, and still in the same call. */
	const struct stack *(*unwind)(void *context, const struct call_thread *thread,
				      int64_t *tid);
	void *context;
	/* NULL unless lines are wanted. Of @code, or else of the await of @machine at @state. */
	const struct location *(*locate)(void *context, uint64_t code, uint64_t machine,
					 int32_t state);
};

/* Where the answers of one reader go. */
struct look_delivery {
	pid_t pid;
	struct look_helper helper;
	struct event_sink sink;
	struct event stamp; /* has the time and the process for the events of this answer */
	int64_t duration_ns;

	bool found_nothing;
	struct chain_receiver *chains; /* kept from one answer to the next */
};

struct look_kind {
	const char *name; /* that of its subject */
	uint32_t subject;
	/* Sends each LOOK_ANSWER. Returns NULL, or why it cannot. */
	const char *(*read)(const struct look_reader *reader);
	/* False if @answer makes no sense. */
	bool (*deliver)(struct look_delivery *delivery, struct cursor answer);
	bool is_endless; /* it goes on answering, so there is a worker for each process */
};

extern const struct look_kind look_kinds[LOOK_KIND_COUNT];
