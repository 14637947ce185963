/* The command after "--". It is the only process that clrbpf ever stops, and only for a moment. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

#define STATUS_SIGNAL_BASE 128 /* plus the signal that ended a process, as in a shell */

struct child {
	pid_t pid;    /* 0 for none */
	int gate;     /* it waits for this before it runs the command */
	int exit_fd;  /* readable once it has ended */
	bool is_held; /* stopped by a BPF program, until child__resume() */
	bool ended;
	int status; /* as a shell would give it */
};

/*
 * Forks a process that waits at the gate. @output may be 0 for ours. False after logging why not.
 */
bool child__prepare(struct child *child, char **command, int output);
void child__start(struct child *child);

/* Returns once the SIGSTOP that a BPF program sent it has stopped all of its threads. */
void child__await_stop(struct child *child);
void child__resume(struct child *child);
bool child__has_ended(struct child *child);
bool child__is_ancestor_of(const struct child *child, pid_t pid);

/* Asks one that is still running to end, and waits a little for it. */
void child__terminate(struct child *child);
