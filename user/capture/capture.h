/* Live capture: the source that finds .NET processes and traces them. */
#pragma once

#include "eventpipe/ipc.h"
#include "user/heap/options.h"
#include "user/model/selector.h"
#include "user/model/source.h"

#define CAPTURE_SAMPLE_HZ 99
#define CAPTURE_BUDGET_PERCENT 30

struct capture_options {
	const struct selector *selector;
	char **command;	    /* to start, and to trace with its descendants; NULL for none */
	int command_output; /* unless 0: its stdout and stderr, and then it gets no stdin */
	struct interest interest;
	uint32_t later_subjects; /* what may be added with focus */

	bool no_write;
	/* With SUBJECT_USAGE: count the throws and lock waits that are not traced, by reading. */
	bool reads_event_counts;
	bool has_few_records;  /* and no stacks, so a smaller ring will do */
	bool randomizes_alloc; /* where the runtime can; that takes a write */
	bool no_messages;
	bool samples_throw_storms; /* so that counts by type and site are estimates in one */
	bool estimates_pauses;	   /* and follows the scheduler only while they are long */
	bool perf_uprobes;	   /* attach the old way even where the kernel has uprobe_multi */

	const char *exception_type; /* a glob: throws of other types are neither sent nor counted */
	const bool *runtime_events; /* for SUBJECT_RUNTIME: which of usdt/payloads.h to send */
	/* With any of these, it also opens a session on each target's diagnostics socket. */
	const struct ipc_provider *providers;
	size_t provider_count;

	double budget_percent; /* of a core, past which detail is given up; 0 for the default */
	int stacks_per_second; /* of each subject in each process; 0 for as many as are sent */
	const char *method;    /* whose calls to watch */
	double max_cost;       /* of that, as a share of one core */

	struct heap_options heap;
	struct chain_options chains;

	int sample_hz;	    /* 0 for the default */
	bool native_frames; /* keep apart the frames of a stripped library */
	bool tier_frames;   /* keep apart the tiers of a method */
	struct line_options lines;
};

/*
 * Returns once probes and switches are live, or NULL after logging a cause and a remedy. Events
 * are sent from within poll and finish only. @options must outlive the source. It forks, so call
 * it before starting any thread.
 */
struct source *capture__open(const struct capture_options *options, struct event_sink sink);
