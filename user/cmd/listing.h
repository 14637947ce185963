/* The shape that gc, jit, locks and the like share: a line for each event, then summaries. */
#pragma once

#include "base/units.h"
#include "user/analyze/totals.h"
#include "user/cmd/session.h"

/* A command's options start with these. */
struct listing_options {
	struct session_options session;
	bool stacks;
	bool summary_only;
};

/* For a command's argp, with the listing_options as input 0: all the options above. */
extern const struct argp_child listing_children[];
/* The same without --stacks. */
extern const struct argp_child stackless_listing_children[];

/* What a command keeps about one process. */
struct listed_process {
	const struct process *process;
	struct totals totals;
	void *tally; /* tally_size bytes, zeroed at first */
};

struct listing {
	enum event_kind kind;
	uint32_t subject;
	const char *heading; /* of the columns after time, pid and process */

	/* Whether an event of that kind passes the command's filters. NULL passes all. */
	bool (*shows)(const struct listing_options *options, const struct event *event);
	/* Prints those columns, and the end of the line. */
	void (*print)(const struct listing_options *options, const struct event *event);
	/* Adds to an event that is shown: lines after it in text, and before it in JSON. */
	void (*detail)(const struct listing_options *options, const struct listed_process *listed);

	/* Of an event of another kind, before it is tallied: whether it goes to @print too. */
	bool (*also_shows)(const struct listing_options *options,
			   const struct listed_process *listed, const struct event *event);

	size_t tally_size;
	/* Sees every event of the process, shown or not. */
	void (*tally)(struct listed_process *listed, const struct event *event);
	/* Goes on from "Shop (1234): ". Called only if the subject was traced. */
	void (*summarize)(const struct listing_options *options,
			  const struct listed_process *listed);
	/* Adds fields to the totals of the summary line. */
	void (*summarize_json)(const struct listed_process *listed, struct json *json);
	void (*release)(void *tally);
};

/* Traces the subject, frees the options and returns the exit status. */
int listing__run(const struct listing *listing, struct listing_options *options);

/* One frame a line, below whatever it belongs to. Accepts NULL. */
void listing__print_stack(const struct stack *stack, int indent);
/* What was not seen and why, in brackets, and the end of the line. */
void listing__print_lost(const struct lost_event *lost);
/* "-" for UNKNOWN. */
struct short_text listing__number(int64_t number);
