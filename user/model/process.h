/* A .NET process. An exec makes a new one. Its text is owned, and it is freed by its last user. */
#pragma once

#include "user/model/schema.h"

enum gc_mode {
	GC_MODE_WORKSTATION,
	GC_MODE_SERVER,
};

extern const char *const gc_mode_names[];

struct process {
	uint32_t id; /* from 1, and unique within one source: views key their state on it */
	size_t references;

	int64_t pid;
	const char *name; /* never NULL */
	int64_t ns_pid;
	int64_t started;
	int64_t uid;
	const char *user;
	const char *container;
	const char *container_id;
	const char *pod;
	const char *namespace;
	const char *unit;
	const char *cgroup;
	const char *runtime;
	int64_t gc_mode;
	int64_t rss_bytes;
	int64_t traceable;
	const char *reason;
	const char *ports;
};

/* Every field but @pid and @name, which each event about the process has. */
extern const struct schema process_schema;

struct process *process__new(uint32_t id, int64_t pid, const char *name);
/* Replaces one of the text fields with a copy of @text. */
void process__set_text(const char **field, const char *text);

/* Both accept NULL. */
const struct process *process__ref(const struct process *process);
void process__unref(const struct process *process);
