#include "user/proc/gc_heap.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "user/model/schema.h"

#define MIB (1LL << 20)
#define SMALLEST_REGION MIB
#define SMALLEST_RANGE (16 * MIB)
#define DATA_SIZE_LIMIT (4 * MIB)
/* The GC of a process that has only just started may not be set up yet. */
#define SEARCH_LIMIT 3
/* Reading the mappings takes no more than this part of the time. */
#define COST_FACTOR 500

/* The first members of the runtime's region_allocator. No symbol leads to it. */
struct region_allocator {
	uint64_t start, end, left_used, right_used;
};

static bool is_anonymous(const struct mapping *mapping)
{
	return mapping && !mapping->inode && !mapping->executable;
}

static bool looks_right(const struct region_allocator *found, const struct maps *maps)
{
	const struct mapping *unused;

	if ((found->start | found->end | found->left_used | found->right_used) % SMALLEST_REGION ||
	    found->start >= found->left_used || found->left_used >= found->right_used ||
	    found->right_used > found->end || found->end - found->start < SMALLEST_RANGE)
		return false;
	unused = maps__find(maps, found->right_used - 1);
	return is_anonymous(maps__find(maps, found->start)) && is_anonymous(unused) &&
	       !unused->readable;
}

static bool search(struct gc_heap *heap, const struct mapping *data, const struct maps *maps,
		   const struct memory *memory)
{
	size_t size = MIN(data->end - data->start, DATA_SIZE_LIMIT);
	char *bytes = xcalloc(size + 1, 1);
	struct region_allocator found;

	size = memory->read(memory, data->start, bytes, size);
	for (size_t at = 0; !heap->end && at + sizeof(found) <= size; at += sizeof(uint64_t)) {
		memcpy(&found, bytes + at, sizeof(found));
		if (looks_right(&found, maps)) {
			heap->start = found.start;
			heap->end = found.end;
		}
	}
	free(bytes);
	return heap->end;
}

/* The runtime, a standalone GC, or a single-file app, which is the first thing mapped. */
static bool may_hold_gc(const struct mapping *mapping, const struct maps *maps)
{
	return mapping->inode &&
	       (strstr(mapping->path, "/libcoreclr") || strstr(mapping->path, "/libclrgc") ||
		mapping->inode == maps->all.items[0].inode);
}

bool gc_heap__find(struct gc_heap *heap, const struct maps *maps, const struct memory *memory)
{
	const struct mapping *before = NULL;

	vec_for_each(mapping, &maps->all) {
		/* Zeroed data runs on past the end of the file, in a mapping without a name. */
		const struct mapping *file =
			!mapping->inode && before && before->end == mapping->start ? before
										   : mapping;

		if (mapping->writable && may_hold_gc(file, maps) &&
		    search(heap, mapping, maps, memory))
			return true;
		before = mapping;
	}
	return false;
}

int64_t gc_heap__committed_in(const struct gc_heap *heap, const struct maps *maps)
{
	uint64_t bytes = 0;

	vec_for_each(mapping, &maps->all)
		if (mapping->writable && mapping->start < heap->end && mapping->end > heap->start)
			bytes += MIN(mapping->end, heap->end) - MAX(mapping->start, heap->start);
	return (int64_t)bytes;
}

static int64_t measure(struct gc_heap *heap, pid_t pid)
{
	struct process_memory process;
	int64_t bytes = UNKNOWN;
	struct maps maps;

	if (maps__read(&maps, pid) || !maps.all.count)
		goto out;
	if (!heap->end && !process_memory__open(&process, pid, O_RDONLY)) {
		gc_heap__find(heap, &maps, &process.memory);
		process_memory__close(&process);
	}
	if (heap->end)
		bytes = gc_heap__committed_in(heap, &maps);
out:
	maps__free(&maps);
	return bytes;
}

int64_t gc_heap__committed(struct gc_heap *heap, pid_t pid, int64_t anon_bytes)
{
	int64_t now = clock__monotonic(), cpu_before = clock__read(CLOCK_THREAD_CPUTIME_ID);

	if (heap->end && llabs(anon_bytes - heap->anon_bytes) < MIB)
		return heap->committed_bytes;
	/* An old figure beside a new total would pass the heap's growth off as native. */
	if (heap->end ? now < heap->next_measure : heap->searches >= SEARCH_LIMIT)
		return UNKNOWN;
	heap->searches++;
	heap->anon_bytes = anon_bytes;
	heap->committed_bytes = measure(heap, pid);
	if (heap->searches > SEARCH_LIMIT)
		heap->next_measure =
			now + (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * COST_FACTOR;
	return heap->committed_bytes;
}
