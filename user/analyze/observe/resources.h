/* Who makes descriptors, threads and assemblies, and who fails to. All zeroes is an empty one. */
#pragma once

#include "user/analyze/observe/ranking.h"
#include "user/model/event.h"

struct resource_observation {
	/* By stack, what is still there of all that was made while they were traced. */
	struct tally descriptors; /* and by the name of their kind */
	struct tally threads;	  /* but for the pool's */
	struct tally assemblies;  /* by name: those that no start-up accounts for */
	struct tally assembly_names;
	int64_t collectible_assemblies; /* of those */
	int64_t inotify_limit;		/* the latest that was known, or 0 */

	/* Exceptions that say that there are no more, by the stack that got them. */
	struct tally no_descriptor, no_inotify, no_thread;
	struct tally no_memory; /* the other OutOfMemoryExceptions that came with a stack */
};

void resource_observation__add(struct resource_observation *resources, const struct event *event);
void resource_observation__free(struct resource_observation *resources);
