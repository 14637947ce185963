/* What a process's resident memory is made of. */
#pragma once

#include "base/maps.h"
#include "user/model/event.h"

struct memory_range {
	uint64_t start, end;
};

/*
 * @gc_heap is @count ranges that do not overlap, in any order. With none, the GC heap and native
 * memory are both UNKNOWN. False if the process is gone.
 *
 * This walks all of the process's page tables under its mmap lock, so call it only when asked to.
 */
bool memory_split__read(struct memory_event *split, pid_t pid, const struct memory_range *gc_heap,
			size_t count);

/*
 * As far as the mapping alone tells: MEMORY_NATIVE may hold the GC heap and threads' stacks, and
 * MEMORY_FILES may be in tmpfs.
 */
enum memory_part memory_split__part_of(const struct mapping *mapping);
