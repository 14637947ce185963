/*
 * Weights by process and stack. Memory is bounded: past a limit the lightest stacks lose some
 * frames, totals stay exact, and a note says so.
 */
#pragma once

#include "base/units.h"
#include "base/vec.h"
#include "user/model/source.h"

#define PROFILE_STACK_LIMIT 200000

enum profile_kind {
	PROFILE_CPU,
	PROFILE_OFF_CPU,
	PROFILE_WALL,
	PROFILE_ALLOC,
	PROFILE_LOCK,
	PROFILE_EXCEPTIONS,
	PROFILE_UNMANAGED, /* what was kept, less what was released */
	PROFILE_REQUESTS,
	/* These two come from heap_profile.h, and not from events. */
	PROFILE_HEAP,
	PROFILE_HEAP_GROWTH,
	PROFILE_KIND_COUNT,
};

enum profile_unit {
	PROFILE_NANOSECONDS,
	PROFILE_BYTES,
	PROFILE_COUNT,
};

/* What one kind of profile measures. */
struct profile_measure {
	const char *name;    /* off-cpu */
	const char *title;   /* Off-CPU time */
	const char *counted; /* samples */
	enum profile_unit unit;
	uint32_t subjects; /* what must be traced for it */
	const char *lost;  /* what losses call its events, if not by its name */
};

extern const struct profile_measure profile_measures[PROFILE_KIND_COUNT];
/* As pprof and speedscope spell them. */
extern const char *const profile_unit_names[];

struct short_text profile_measure__format(const struct profile_measure *measure, int64_t weight);
/* What @event weighs in a profile of @kind, idle or not. UNKNOWN if it has no place there. */
int64_t profile_measure__weigh(enum profile_kind kind, const struct event *event);
/* A sample of a thread that waits for work. */
bool profile_measure__is_idle(const struct event *event);
/* Its stack under the type allocated or thrown, if any; a request's, between what it waits for and
 * its route. Never NULL; drop the reference. */
const struct stack *profile_measure__stack(const struct event *event);
/* The same as it was written, unless @plumbing is wanted; with @lines in its names. */
const struct stack *profile_measure__view(const struct event *event, bool plumbing, bool lines);

struct profile_options {
	enum profile_kind kind;
	bool idle;	    /* keep the samples of threads that wait for work */
	bool plumbing;	    /* keep stacks whole, and not as stack__as_written() has them */
	size_t stack_limit; /* 0 for PROFILE_STACK_LIMIT */
	bool lines;	    /* name each frame with its line, as stack__spell_lines() does */
	size_t rows;	    /* of each table in text; 0 for the usual numbers */
};

struct profile_totals {
	const struct profile_measure *measure;
	int64_t count, weight;
	int64_t start, end; /* 0 before the first event */
	int64_t sample_hz;  /* 0 if unknown */
	size_t rows;	    /* as in the options */
};

struct profile_row {
	const struct process *process; /* NULL for processes that were merged */
	const struct stack *stack;     /* never NULL */
	int64_t count, weight;
};

struct profile_method {
	const struct frame *frame;
	int64_t self;	/* a FRAME_TYPE or FRAME_WAIT leaf and the method below it both get this */
	int64_t total;	/* recursion counts once */
	int64_t blamed; /* where it is the stack__app_frame() */
	/* The line that has most of @blamed. NULL if none is known, or the name has it. */
	const struct location *hot_line;
	int64_t hot_line_weight;
};

/* Free these with vec__free(). What they point to lasts until the profile changes. */
typedef VEC(struct profile_row) profile_rows;
typedef VEC(struct profile_method) profile_methods;

struct profile;

struct profile *profile__new(struct profile_options options);
/* Accepts NULL. */
void profile__free(struct profile *profile);

/* Takes every event of a source, and keeps what belongs in this profile or in its notes. */
void profile__handle(struct profile *profile, const struct event *event);
/* For weights that come from elsewhere. @stack may be NULL. */
void profile__add(struct profile *profile, const struct process *process, const struct stack *stack,
		  int64_t count, int64_t weight);
/* Takes over @text, a sentence for profile__notes(). */
void profile__add_note(struct profile *profile, char *text);
/* Sets the span that the profile covers, in place of the one that its events gave. */
void profile__set_span(struct profile *profile, int64_t start, int64_t end);

const struct profile_totals *profile__totals(const struct profile *profile);
/* Grouped by process, and heaviest first within each. */
profile_rows profile__rows(const struct profile *profile);
/* The same, but stacks that differ only in their locations are kept apart. */
profile_rows profile__located_rows(const struct profile *profile);
/* For sorting: most self weight first, then most total. */
int profile_method__hottest_first(const void *left, const void *right);
/* Of one process, or of all with NULL. Hottest first. */
profile_methods profile__methods(const struct profile *profile, const struct process *process);

/* Calls @note with a sentence on each thing that was lost, hidden or merged. */
void profile__notes(const struct profile *profile, void (*note)(void *context, const char *text),
		    void *context);

#define PROFILE_LABEL_SIZE 160
/* "Shop (1234)": how every format names a row's process. Returns @out. */
char *profile__process_label(char out[PROFILE_LABEL_SIZE], const struct process *process);
