/* One method under watch in one process: its bodies, and the breakpoints that are on them. */
#pragma once

#include "user/capture/call_plan.h"
#include "user/capture/open_calls.h"
#include "user/capture/pending_calls.h"
#include "user/capture/state.h"
#include "user/stack/managed_names.h"

#define CALLS_WHAT "calls"
#define DURATIONS_WHAT "call durations"

struct call_watch {
	struct target *target;
	char *method; /* NULL until the pattern has matched one */
	struct call_plan plan;
	struct open_calls open;

	/* If it is async. */
	VEC(pid_t) starting; /* threads between its entry and that of its state machine */
	struct pending_calls pending;
	const struct gc_heap *gc; /* NULL if that cannot be read */
	bool was_called, has_timed_calls;

	/* What is armed, as points[i] and breakpoints[i]. */
	struct breakpoint_choice armed;
	struct breakpoint breakpoints[BREAKPOINT_LIMIT];
	pid_t last_caller;
	bool is_timing;
	int64_t moved_at; /* when a breakpoint that times calls last came or went */
	bool counts_loops, said_blind;
	int64_t uncounted_since; /* 0 while every body has its breakpoint */

	size_t images_searched;
	int64_t searched_at;
};

struct event call_watch__event(const struct call_watch *watch, int64_t began, int64_t count);

/* Looks through all the process's code for the method. Ends the capture if it is ambiguous. */
void call_watch__search(struct call_watch *watch);

/* Follows the method into code that was compiled, or out of code that was freed. */
void call_watch__loaded(struct call_watch *watch, const struct method_load *load);
void call_watch__unloaded(struct call_watch *watch, uint64_t start);

/* Moves the breakpoints to where the plan wants them. Ends the capture if that cannot be done. */
void call_watch__arm(struct call_watch *watch);
void call_watch__disarm(struct call_watch *watch);
