/* Runtime binaries, each read once however many processes map it. */
#pragma once

#include "usdt/image.h"
#include "user/proc/scan.h"

struct runtimes;

/* One process's runtime. */
struct runtime {
	int fd; /* the mapped file itself */
	struct runtime_image *image;
	uint64_t bias;
	/* These are known without an image too, after runtimes__check_traceable(). */
	enum runtime_flavor flavor;
	int machine, major; /* the latter is 0 if unknown */
};

struct runtimes *runtimes__new(void);
void runtimes__free(struct runtimes *runtimes);

/* Returns 0 or a negative errno. A runtime that cannot be traced opens, with a problem in its
 * image. */
int runtimes__open(struct runtimes *runtimes, pid_t pid, const struct runtime_mapping *mapping,
		   struct runtime *runtime);
/* Does nothing to one that has no image. */
void runtimes__close(struct runtimes *runtimes, struct runtime *runtime);

/* Opens the runtime of a CoreCLR @process, and settles its traceable and reason. */
void runtimes__check_traceable(struct runtimes *runtimes, struct process *process,
			       const struct runtime_mapping *mapping, struct runtime *runtime);
