/* The executable mappings of one process, and the libraries behind them. */
#pragma once

#include "user/stack/library.h"

struct region {
	uint64_t start, end, offset;
	ino_t inode;
	struct library *library; /* NULL for managed and other generated code */
	uint64_t bias;
	bool may_be_managed; /* the kind of mapping that the runtime keeps code in */
};

struct regions {
	struct symbols *symbols;
	pid_t pid;
	VEC(struct region) all; /* by address */
	int64_t read_at, next_read_at;
};

void regions__init(struct regions *regions, struct symbols *symbols, pid_t pid);
void regions__free(struct regions *regions);

const struct region *regions__find(const struct regions *regions, uint64_t address);

/* True if a library came or went. What an exited process had is kept. */
bool regions__read(struct regions *regions);
/* The same if they are older than @monotonic_ns, but within a small share of the time. */
bool regions__refresh(struct regions *regions, int64_t monotonic_ns);
