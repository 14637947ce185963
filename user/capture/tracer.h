/* A tracer gets one stream of records out of targets and turns it into events. */
#pragma once

#include "user/capture/state.h"

/* What a tracer wants attached in one target, and switched on. */
struct probe_plan {
	const struct target *target;
	int file_fd; /* to probe, and then to close, if it is not the runtime's; else negative */
	struct uprobe_list uprobes;
	size_t semaphore_count;
	struct semaphore semaphores[HOLD_SEMAPHORE_LIMIT];
	struct switch_needs needs;
	const char *missing; /* an event that this runtime lacks */
};

bool probe_plan__has(const struct probe_plan *plan, const char *event);
/* @probe is below 1024, and reaches the program in its cookie. */
void probe_plan__add(struct probe_plan *plan, const char *event, unsigned int probe);
/* At @offset in the plan's own file. False if there are too many. */
bool probe_plan__add_offset(struct probe_plan *plan, uint64_t offset, unsigned int probe);
/*
 * Has the kernel raise the state of the tracepoint @event, by a probe at @carrier. A site can carry
 * one semaphore for the whole host, so every run must pair the two alike and put no plain probe at
 * @carrier. Add these before any plain probe.
 */
void probe_plan__add_semaphore(struct probe_plan *plan, const char *event, const char *carrier,
			       unsigned int probe);
/* Whatever makes this runtime's GC raise its events. */
void probe_plan__enable_gc(struct probe_plan *plan, bool verbose);

/* Only @subject and @what are required, and @record if its programs send any. */
struct tracer {
	uint32_t subject;     /* what it provides */
	uint32_t also_serves; /* subjects that are better for its being on, and can do without it */
	uint32_t serves_command;   /* the same, but worth its cost only after "--" */
	const char *what;	   /* its events, as EVENT_LOST names them */
	const char *why_stackless; /* if not for the limit on their rate */

	/* The BPF program to attach at the sites that @plan adds. */
	const char *uprobe;
	void (*plan)(struct probe_plan *plan);
	/*
	 * Other programs to load, ending in NULL. Tracepoints are attached; the rest are for @open.
	 */
	const char *const *programs;
	/* In place of that, where they depend on the kernel. */
	const char *const *(*choose_programs)(void);

	/* Whether it retains its tracepoints itself, when it needs them. */
	bool (*attaches_itself)(const struct capture *capture);

	/* Why it cannot work on this host, or NULL. If so, its programs are not loaded. */
	const char *(*problem)(const struct capture *capture);
	/* After the programs have loaded, and before they are unloaded. 0 or a negative errno. */
	int (*open)(struct capture *capture);
	void (*close)(struct capture *capture);

	/* It went on or off in @target. It goes off before the target's last EVENT_COUNTERS. */
	void (*turned)(struct target *target, bool on);
	void (*record)(struct target *target, const struct wire_header *record);
	/* After each poll has drained the ring, and once before tracing stops. */
	void (*poll)(struct capture *capture);
	void (*finish)(struct capture *capture);
	/* Once a second and at the end, before any EVENT_COUNTERS and after the ring is drained. */
	void (*second)(struct capture *capture);
	/* Fills in its part of the target's counters from what has changed in its totals. */
	void (*count)(struct target *target, const struct wire_totals *change,
		      struct counters_event *counters);
	void (*forget)(struct target *target);
};

/* The subjects that call for @tracer. */
static inline uint32_t tracer__purposes(const struct tracer *tracer, const struct capture *capture)
{
	return tracer->subject | tracer->also_serves |
	       (capture->options->command ? tracer->serves_command : 0);
}

static inline bool tracer__attaches_itself(const struct tracer *tracer,
					   const struct capture *capture)
{
	return tracer->attaches_itself && tracer->attaches_itself(capture);
}

/* By enum stream. Some may be NULL. */
extern const struct tracer *const tracers[STREAM_COUNT];

#define for_each_tracer(tracer, stream)                                                            \
	for (int stream = 0; stream < STREAM_COUNT; stream++)                                      \
		for (const struct tracer *tracer = tracers[stream]; tracer; tracer = NULL)

/*
 * Fills in an EVENT_EXIT from the exceptions that came before it. Free what it returns afterwards.
 */
char *exceptions__explain_exit(const struct target *target, struct event *exit);
