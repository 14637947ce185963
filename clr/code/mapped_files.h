/* The assemblies that a process has mapped, readable from their files after it is gone. */
#pragma once

#include "base/memory.h"
#include "base/vec.h"
#include "clr/metadata/pe_image.h"

struct mapped_part {
	uint64_t start, end, offset;
	ino_t inode;
	bool executable;
	bool first; /* of a run of parts of one file; it owns the path */
	const char *path;
};

struct mapped_files {
	/* Reads the process, and failing that the file that was mapped there. */
	struct memory memory;
	VEC(struct mapped_part) parts; /* by address */

	const struct memory *process;
	pid_t pid;
	uint64_t witness;
	int root_fd, mounts_fd;
	int64_t noted_ns;
};

/* @witness is an address in @process that stays readable for as long as it lives. */
void mapped_files__init(struct mapped_files *files, pid_t pid, const struct memory *process,
			uint64_t witness);
void mapped_files__free(struct mapped_files *files);

bool mapped_files__process_lives(const struct mapped_files *files);

/* Reads /proc/PID/maps again, unless that was last done at @ns or later. */
void mapped_files__note(struct mapped_files *files, int64_t ns);

const struct mapped_part *mapped_files__find(const struct mapped_files *files, uint64_t address);

/* The base of the PE image whose headers @part maps, or 0. */
uint64_t mapped_files__image_in(const struct mapped_files *files, const struct mapped_part *part);

/* The assembly whose metadata is at @root, whether it came from a file or from bytes. */
bool mapped_files__image_of(struct mapped_files *files, uint64_t root, struct pe_image *image);
