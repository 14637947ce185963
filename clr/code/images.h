/* The ReadyToRun images of one process, each read when an address first falls in it. */
#pragma once

#include "clr/code/mapped_files.h"
#include "clr/code/ready_to_run.h"

struct images {
	struct assembly_finder finder;
	struct mapped_files *files;

	VEC(struct known_image {
		uint64_t base;
		struct ready_to_run *image; /* NULL if it could not be read */
	})
	known;
	VEC(struct named_assembly {
		char *name;
		struct metadata *metadata; /* NULL if it was not found */
		uint64_t root;
		int64_t searched_ns;
	})
	assemblies;
};

void images__init(struct images *images, struct mapped_files *files);
void images__free(struct images *images);

/* An image that was read before. The runtime never unloads precompiled code. */
struct ready_to_run *images__known(const struct images *images, uint64_t address);

/* @base is the image's, or 0 to look for it among the mapped files. */
bool images__find(struct images *images, uint64_t base, uint64_t address, struct found_code *found);
/* In an image that is known. */
bool images__find_il(struct images *images, uint64_t address, struct il_position *position);
