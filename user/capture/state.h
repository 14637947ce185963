/* What the files of live capture share. Nothing outside this folder includes it. */
#pragma once

#include <uthash.h>

#include "bpf/wire.h"
#include "user/capture/budget.h"
#include "user/capture/capture.h"
#include "user/capture/child.h"
#include "user/capture/cpu_timers.h"
#include "user/capture/guardian.h"
#include "user/capture/managed_locks.h"
#include "user/capture/runtimes.h"
#include "user/heap/look.h"
#include "user/proc/neighbours.h"
#include "user/proc/ports.h"
#include "user/proc/thread_ids.h"

struct clrbpf_bpf;

/* A process that is being traced. */
struct target {
	struct capture *capture;
	struct process *process;
	pid_t pid;
	struct wire_target *wire;
	struct process_memory memory;
	uint64_t code_address;	   /* in its runtime; readable for as long as it lives */
	struct runtime runtime;	   /* without an image unless it is CoreCLR */
	struct clr_runtime *clr;   /* NULL unless it is */
	int64_t found_at;	   /* monotonic, like every time in this file */
	bool is_traced_from_start; /* no managed code ran before it was traced */

	struct interest extra; /* from focus */
	uint32_t live;	       /* the subjects that are really being seen */
	uint32_t ever_live;
	uint32_t explained; /* those that are not, and have been reported as lost */

	/* By stream. */
	struct attachment {
		uint64_t hold; /* 0 while not attached */
		bool failed;
		bool is_resting; /* its switches are off for a while, on purpose */
		struct switch_needs needs;
		size_t semaphore_count;
		struct semaphore semaphores[HOLD_SEMAPHORE_LIMIT];
	} attached[STREAM_COUNT];

	struct switches switches; /* without a context until they are found */
	uint64_t switches_hold;
	bool event_source_started;
	bool awaits_switches;
	int64_t unseen_since; /* the start of a gap that is yet to be reported, or 0 */

	/* As of the last EVENT_COUNTERS. */
	int64_t counted_at;
	struct wire_totals counted;
	uint32_t counted_subjects; /* those that were live at any time since */
	struct usage *usage;
	struct runtime_usage *runtime_usage;

	int64_t next_look[LOOK_KIND_COUNT]; /* 0 if it is to have one as soon as that is asked for
					     */
	uint32_t looked_subjects;	    /* those of which it has had a look since then */
	bool has_used_burst;
	bool seemed_gone;
	bool was_idle; /* in the second before the last review */
	bool is_still; /* during a review: it has not run since before the last one read it */
	struct ports_schedule ports;

	/* Made when first needed. */
	struct managed_names *names;
	struct unwinder *unwinder;
	struct request_count *requests;

	/* Each tracer's own. */
	struct gc_pairing *gc;
	struct pause_log *pauses;
	struct throw_log *throws;
	struct throw_site *throw_sites;
	struct throw_storm *storm;
	struct aot_crash *aot_crash;
	struct thread_ids thread_ids;
	struct lock_looks *lock_looks;
	struct lock_totals locks;
	struct call_watch *calls;
	struct source_session *source_session;
	struct native_growth *native;
	struct resource_watch *resources;
	struct known_thread *threads;
	struct known_peer *peers;
	int64_t next_method_look;
	struct route_watch *routes;
	bool is_sweep_due;
	int64_t swept_pages, skipped_stacks; /* in the sweep that is under way */
	int64_t awaits_allocation_since;
	struct alloc_shares *alloc_shares;

	UT_hash_handle hh;
};

/* A .NET process that the selector does not match, or not yet. */
struct unselected_process {
	pid_t pid;
	struct process *process;
	int64_t seen_at;
	bool is_stale;
	UT_hash_handle hh;
};

struct capture {
	struct source source;
	const struct capture_options *options;
	struct event_sink sink;
	VEC(struct event *) deferred; /* events that arose outside poll and finish */
	bool may_send;
	int64_t wall_offset;

	struct clrbpf_bpf *bpf;
	bool has_uprobe_multi;
	const char *problems[STREAM_COUNT]; /* why a tracer cannot work on this host */
	struct late_hooks { /* the tracepoints of a tracer that is only for later subjects */
		size_t users;
		int64_t released_at;
		VEC(struct bpf_link *) links;
	} late_hooks[STREAM_COUNT];
	struct ring_buffer *events, *lifecycle;
	int64_t drain_until, lifecycle_until;
	int timer_fd;
	int64_t timer_due;    /* 0 while it is off */
	bool awaits_switches; /* in some target */
	int64_t reviewed_at;
	/* These spare each poll a walk over targets for which nothing can be due. */
	int64_t last_found_at, lock_looks_due_at;
	uint32_t focused_subjects; /* ever */
	struct budget budget;
	int64_t budget_at, budget_cpu_ns;
	int64_t counters_deadline;
	int64_t host_busy_ns, host_busy_at;
	double host_busy_cores; /* lately; negative if unknown */
	struct neighbours neighbours;

	int64_t rests_until[LOOK_KIND_COUNT];
	VEC(struct running_look *) looks;
	struct guardian *guardian;
	struct child child;
	struct scanner *scanner;
	struct runtimes *runtimes;
	struct symbols *symbols;

	struct target *targets; /* by pid */
	struct target *by_slot[TARGET_LIMIT];
	struct unselected_process *unselected;
	VEC(pid_t) ended_pids; /* given with -p, and ended */
	uint32_t last_serial;
	uint32_t lifecycle_dropped;
	bool is_finished;
	bool has_failed; /* a tracer has logged why the run cannot go on */

	/* Each tracer's own. */
	int64_t follows_pauses_until; /* with estimates_pauses; 0 while it does not */
	size_t throw_keys;
	int sampled_storms;
	struct call_budget *call_budget;
	struct cpu_timers sample_timers, catch_timers;
	size_t sampled_targets;
	struct bpf_link *sweep_link;
	int64_t swept_at;
	bool is_sweep_due; /* in some target */
	uint32_t sweep_records;
	struct peer_census *peer_census;
};

void capture__send(struct capture *capture, const struct event *event);
/* Hands the tracers all that is in the ring of events. Not to be called from their @record. */
void capture__drain_events(struct capture *capture);

/* An event about @target that began at the monotonic time @began. */
struct event target__event(const struct target *target, enum event_kind kind, int64_t began);
/* The same for the thread and the time of @record, with its stack, for the caller to drop. */
struct event target__event_of(struct target *target, enum event_kind kind,
			      const struct wire_header *record);
/* Sends such an event, and drops its stack. */
void target__send(const struct target *target, struct event *event);

/* A gap from @began until now. With a @began of 0, the length is unknown. */
void target__lost(const struct target *target, const char *what, int64_t count, int64_t began,
		  const char *reason);

void target__announce(const struct target *target);
/* Announces it again if more has become known. */
void target__refresh(struct target *target);

/* Whether it has ended or become another program, which the kernel may not have said yet. */
bool target__is_gone(const struct target *target);

/* All that is asked of @target. */
struct interest target__interest(const struct target *target);
bool target__is_native_aot(const struct target *target);
/* Whether @stream is on for it now. */
bool target__has_stream(const struct target *target, enum stream stream);
/*
 * Whether its GC found @stream's switches set as it started up. After that it reads them only in a
 * collection, just after raising GCStart.
 */
bool target__gc_started_with(const struct target *target, enum stream stream);

/* Whether addresses in it may have to be named, now or after a change of focus. */
bool target__needs_names(const struct target *target);
/* NULL unless the runtime is CoreCLR. */
struct managed_names *target__names(struct target *target);
struct unwinder *target__unwinder(struct target *target);
/* The runtime must be CoreCLR. */
struct request_count *target__requests(struct target *target);

struct stack_snapshot;

/* The user stack that came with @record. False if none did. */
bool record__snapshot(const struct wire_header *record, struct stack_snapshot *snapshot);

/* Converts a string of @units from a record, with "..." after one that was cut. Returns @out. */
char *record__text(char *out, size_t size, const __u16 *utf16, size_t units);
#define RECORD_TEXT(array)                                                                         \
	record__text((char[3 *ARRAY_SIZE(array) + 4]){ 0 }, 3 * ARRAY_SIZE(array) + 4, array,      \
		     ARRAY_SIZE(array))

/* A fault without a time is none. */
void exit_event__set_fault(struct exit_event *exit, const struct wire_fault *fault);
