/* /proc/PID/maps. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

/* With W^X, as from .NET 7 on, JIT code and the loader's heaps are in this shared memory file. */
#define DOUBLE_MAPPER_PATH "/memfd:doublemapper"

struct mapping {
	uint64_t start, end, offset;
	dev_t device;
	ino_t inode; /* 0 without a file */
	bool readable, writable, executable, shared;
	bool deleted;
	const char *path; /* as the process sees it, without " (deleted)"; "" without a name */
};

struct maps {
	VEC(struct mapping) all; /* by address */
	char *text;
};

/* Returns 0 or a negative errno. Either way, free @maps. */
int maps__read(struct maps *maps, pid_t pid);
/* Takes over @text, which is from malloc. Lines that make no sense are skipped. */
void maps__parse(struct maps *maps, char *text);
void maps__free(struct maps *maps);

const struct mapping *maps__find(const struct maps *maps, uint64_t address);

/* Reads one line. The path is left in @at, which it may shorten. */
bool mapping__parse(struct mapping *mapping, char *at);
bool mapping__is_double_mapped(const struct mapping *mapping);

/* Opens the mapped file itself, even if it was deleted or replaced. Negative errno on failure. */
int mapping__open(const struct mapping *mapping, pid_t pid);
