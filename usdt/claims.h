/*
 * How runs of clrbpf tell each other what they need of one process.
 *
 * A claim is a lock on one byte of the file that stands for the process's PID namespace. Every
 * run that can see the process reaches that same file, whatever container it is in, and the kernel
 * drops a claim when the last process that shares its descriptor has gone.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

#define CLAIM_COUNT 63

struct claims {
	int fd;
	uint64_t base;
};

/* @salt tells apart processes that get the same pid. Returns 0 or a negative errno. */
int claims__open(struct claims *claims, pid_t pid, pid_t ns_pid, uint64_t salt);

/* Keeps other runs out until claims__leave(). False if one did not leave within a second. */
bool claims__enter(const struct claims *claims);
void claims__leave(const struct claims *claims);

/* Makes the bits of @mine this run's claims. Returns 0 or a negative errno. */
int claims__set(const struct claims *claims, uint64_t mine);
uint64_t claims__of_others(const struct claims *claims);
