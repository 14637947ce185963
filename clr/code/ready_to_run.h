/* Precompiled code: an assembly's ReadyToRun image, or a composite one for many assemblies. */
#pragma once

#include "clr/code/debug_info.h"
#include "clr/code/found_code.h"
#include "clr/metadata/metadata.h"

/* Composite images, and generic code compiled into another assembly, refer to them by name. */
struct assembly_finder {
	/* Lends the metadata for as long as the finder lasts. NULL if it cannot be had. */
	const struct metadata *(*find)(struct assembly_finder *finder, const char *name);
};

struct ready_to_run;

/* Copies what naming needs from the image mapped at @base. NULL if there is none. */
struct ready_to_run *ready_to_run__read(const struct memory *memory, uint64_t base,
					struct assembly_finder *assemblies);
void ready_to_run__free(struct ready_to_run *image);

bool ready_to_run__contains(const struct ready_to_run *image, uint64_t address);
/* Where the first executable section after @address starts; UINT64_MAX if there is none. */
uint64_t ready_to_run__code_after(const struct ready_to_run *image, uint64_t address);
/* False if the image has no code at @address. */
bool ready_to_run__find(struct ready_to_run *image, uint64_t address, struct found_code *found);
/* The root is 0 if the method is from an assembly that the finder lent. */
bool ready_to_run__find_il(struct ready_to_run *image, uint64_t address,
			   struct il_position *position);
