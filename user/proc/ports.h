/* The TCP ports on which a process listens, in whichever network namespace it is. */
#pragma once

#include "user/proc/socket_table.h"

/* Those of one namespace, which its processes share for a moment. All zeroes is none. */
struct listeners {
	ino_t network;
	struct socket_table table;
};

/* As in "80,443", or NULL if there is none. Free the result. */
char *ports__find(struct listeners *listeners, pid_t pid);

/* When to look again. A process that has hardly run has opened no port. Start from all zeroes. */
struct ports_schedule {
	int64_t looked_at, cpu_ns;
	bool was_busy; /* before the last look, which may have come just too early */
};

/* @now is monotonic. If true, the look counts as made. */
bool ports_schedule__is_due(struct ports_schedule *schedule, pid_t pid, int64_t age_ns,
			    int64_t now);
