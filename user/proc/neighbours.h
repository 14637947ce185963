/*
 * Who has the CPUs that a process is waiting for. The host's processes are looked at only while
 * one is waiting, so the first second of a wait names nobody.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"
#include "user/model/event.h"

#define NEIGHBOUR_NAME_SIZE 64

struct neighbour {
	pid_t pid;
	int64_t total_ns, recent_ns; /* CPU time: ever, and between the last two looks */
};

/* Whether two processes were found to be connected, and when. */
struct neighbour_link {
	pid_t pid, neighbour;
	int64_t checked_at, wait_ns;
	bool connected;
};

/* Shared by all processes. All zeroes is an empty one. */
struct neighbours {
	VEC(struct neighbour) all; /* by pid */
	VEC(struct neighbour_link) links;
	int64_t looked_at, interval_ns;
	char name[NEIGHBOUR_NAME_SIZE];
};

/* Fills in the neighbour of @counters, whose usage is read. Its name is lent until the next call.
 */
void neighbours__blame(struct neighbours *neighbours, pid_t pid, struct counters_event *counters);
void neighbours__free(struct neighbours *neighbours);

/* Its app's name if it is "dotnet", else its own. False if it is gone. */
bool neighbour__name(pid_t pid, char name[NEIGHBOUR_NAME_SIZE]);
