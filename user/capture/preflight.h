/* What tracing needs of this host and of clrbpf's own privileges. */
#pragma once

#include "base/util.h"

/* Each is one sentence. */
struct problem {
	const char *cause, *remedy;
};

struct host_check {
	const char *name;
	bool needed_to_look; /* not only to trace */
	bool is_fatal;
	/* NULL if all is well. */
	const struct problem *(*run)(void);
};

/* Ends in one without a name. */
extern const struct host_check host_checks[];

/* Logs the first fatal problem, and returns false if there is one. */
bool preflight__pass(bool to_trace);

/* The inode of clrbpf's PID namespace, or 0 if that is the host's. */
uint32_t preflight__pid_namespace(void);
/* Why processes may be out of sight, or NULL. */
const struct problem *preflight__hidden_processes(void);
/* Why the files that give names cannot be read, or NULL. */
const struct problem *preflight__hidden_files(void);
