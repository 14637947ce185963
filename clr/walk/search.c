#include "clr/walk/search.h"

#include <errno.h>

#include "clr/walk/scan.h"

enum verdict {
	NOT_ASKED,
	UNWANTED,
	WANTED,
};

static void visit(void *context, const struct object_kind *kind, uint64_t address)
{
	struct heap_search *search = context;
	uint8_t *verdict;

	while (search->verdicts.count <= kind->index)
		vec__push(&search->verdicts, NOT_ASKED);
	verdict = &search->verdicts.items[kind->index];
	if (*verdict == NOT_ASKED)
		*verdict = search->wants(search->context, kind) ? WANTED : UNWANTED;
	if (*verdict == WANTED)
		vec__push(&search->found, address);
}

static void keep_spaces(struct gc_ranges *ranges, uint32_t spaces)
{
	size_t kept = 0;

	vec_for_each(range, &ranges->all)
		if (spaces & 1u << range->space)
			ranges->all.items[kept++] = *range;
	ranges->all.count = kept;
}

int heap_search__run(struct heap_search *search, uint32_t spaces)
{
	struct heap_roots no_roots = { 0 };
	struct heap_snapshot snapshot = { &search->kinds->runtime->gc, search->memory, &no_roots };
	struct heap_scan scan = { &snapshot, search->kinds, .deadline_ns = search->deadline_ns,
				  .visit = visit, .context = search };
	int err = heap_snapshot__take(&snapshot, false, search->deadline_ns);

	search->found.count = 0;
	keep_spaces(&snapshot.ranges, spaces);
	err = err ?: heap_scan__run(&scan);
	search->epoch = snapshot.epoch;
	search->unread_bytes = scan.unread_bytes;
	heap_snapshot__free(&snapshot);
	return err;
}

bool heap_search__has_found(const struct heap_search *search, uint64_t address)
{
	return search->found.count && bsearch(&address, search->found.items, search->found.count,
					      sizeof(address), compare_u64);
}

void heap_search__free(struct heap_search *search)
{
	vec__free(&search->verdicts);
	vec__free(&search->found);
}

const char *heap_search__explain(int err)
{
	switch (err) {
	case -EBUSY:
	case -ESTALE:
		return "its collections kept moving the objects that were being read";
	case -ETIME:
		return "the time was up";
	default:
		return "its heap is not laid out as clrbpf expects";
	}
}
