/* For each code address of one process that turns up in a stack: its frame and its unwind rule. */
#pragma once

#include <sys/types.h>

#include "user/stack/rule.h"
#include "user/stack/unwinder.h"

enum site_role {
	SITE_RETURN,	  /* a call returns here */
	SITE_INTERRUPTED, /* the thread was stopped here, perhaps with half a frame built */
};

struct site {
	const struct frame *frame;
	struct unwind_rule rule;
	/* A precompiled stub that resumes a runtime-async method passes for a funclet of it. */
	struct unwind_rule rule_if_resumer;
	bool is_code;	 /* in a method or an executable mapping */
	bool is_library; /* in native code from a file */
	bool is_named;
	bool can_be_freed;
	bool is_runtime;
	/* Of a nameless function of the runtime, or of those that a method calls. May be NULL. */
	const struct frame *purpose;
	const struct location *location; /* NULL unless lines are wanted */
};

struct sites;

struct sites *sites__new(struct symbols *symbols, pid_t pid, const struct memory *memory,
			 struct managed_names *names, struct unwind_options options);
void sites__free(struct sites *sites);

void sites__note_files(struct sites *sites);

/* Starts on a stack that was taken at @monotonic_ns. Sites found before become invalid. */
void sites__begin(struct sites *sites, int64_t monotonic_ns);
NEVER_NULL const struct site *sites__find(struct sites *sites, uint64_t pc, enum site_role role);

/* What stands for a site with a rule_if_resumer, if that rule leads to @caller; else NULL. */
const struct site *sites__resumer(const struct sites *sites, const struct site *caller);

/* Whether a word on the stack could be a return address. */
bool sites__follows_call(struct sites *sites, uint64_t address);
