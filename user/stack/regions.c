#include "user/stack/regions.h"

#include "base/clock.h"
#include "base/text.h"

#define LIBRARY_COUNT_LIMIT 1024
/* Reading holds the target's mmap lock, so rest this many times as long as it took. */
#define REST_FACTOR 20

void regions__init(struct regions *regions, struct symbols *symbols, pid_t pid)
{
	*regions = (struct regions){ .symbols = symbols, .pid = pid };
	regions__read(regions);
	regions->next_read_at = 0;
}

void regions__free(struct regions *regions)
{
	vec_for_each(region, &regions->all)
		library__unref(region->library);
	vec__free(&regions->all);
}

static int compare_to_region(const void *address, const void *item)
{
	const struct region *region = item;

	if (*(const uint64_t *)address < region->start)
		return -1;
	return *(const uint64_t *)address >= region->end;
}

static struct region *find(const struct regions *regions, uint64_t address)
{
	if (!regions->all.count)
		return NULL;
	return bsearch(&address, regions->all.items, regions->all.count, sizeof(struct region),
		       compare_to_region);
}

const struct region *regions__find(const struct regions *regions, uint64_t address)
{
	return find(regions, address);
}

/* A code heap, with or without W^X, or an assembly. There can be thousands. */
static bool may_be_managed(const struct mapping *mapping)
{
	return mapping__is_double_mapped(mapping) || (!mapping->path[0] && mapping->writable) ||
	       text__ends_with(mapping->path, ".dll");
}

/* Moves the library over from the old list, if that has the same mapping. */
static bool inherit(struct regions *regions, struct region *region)
{
	struct region *old = find(regions, region->start);

	if (!old || old->start != region->start || old->offset != region->offset ||
	    old->inode != region->inode)
		return false;
	region->library = old->library;
	region->bias = old->bias;
	old->library = NULL;
	return true;
}

static bool replace_all(struct regions *regions, const struct maps *maps)
{
	typeof(regions->all) fresh = { 0 };
	size_t libraries = 0;
	bool changed = false;

	vec_for_each(mapping, &maps->all) {
		struct region region = { mapping->start, mapping->end, mapping->offset,
					 mapping->inode,
					 .may_be_managed = may_be_managed(mapping) };

		if (!mapping->executable)
			continue;
		if (!inherit(regions, &region) && !region.may_be_managed &&
		    libraries < LIBRARY_COUNT_LIMIT) {
			region.library = symbols__open_library(regions->symbols, regions->pid,
							       mapping, &region.bias);
			changed |= region.library != NULL;
		}
		libraries += region.library != NULL;
		vec__push(&fresh, region);
	}
	vec_for_each(old, &regions->all)
		changed |= old->library != NULL;
	regions__free(regions);
	regions->all = fresh;
	return changed;
}

bool regions__read(struct regions *regions)
{
	int64_t now = clock__monotonic(), cpu_before = clock__read(CLOCK_THREAD_CPUTIME_ID);
	bool changed = false;
	struct maps maps;
	int err = maps__read(&maps, regions->pid);

	regions->read_at = now;
	regions->next_read_at =
		now + REST_FACTOR * (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
	/* A list that stops short of the stack is from a process that exited meanwhile. */
	if (!err && maps.all.count && maps.all.items[maps.all.count - 1].path[0] == '[')
		changed = replace_all(regions, &maps);
	maps__free(&maps);
	return changed;
}

bool regions__refresh(struct regions *regions, int64_t monotonic_ns)
{
	return monotonic_ns >= regions->read_at && clock__monotonic() >= regions->next_read_at &&
	       regions__read(regions);
}
