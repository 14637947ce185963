/*
 * Old tasks stay where they are, so they are read in batches, each between any two collections.
 * Young ones must be found and read between the same two.
 */
#include "clr/library/async/pending.h"

#include <errno.h>

#include "base/clock.h"
#include "clr/library/async/settle.h"
#include "clr/library/async/tops.h"
#include "clr/walk/search.h"

#define BATCH_SIZE 512
/* A task that grows old between the two searches is in neither, so a quick reading is repeated. */
#define QUICK_NS (100 * NS_PER_MS)
#define REPEAT_LIMIT 3

struct pending {
	struct async_reader *reader;
	struct async_chains *chains;
	bool wants_chains;
	struct heap_search old, young;
	struct async_tops old_tops, young_tops;
	uint64_t ranges_window;
	bool may_have_missed;
};

/* A part of the work that is undone, and done again, if a collection overlaps it. */
struct batch {
	struct pending *pending;
	void (*take)(struct pending *pending, size_t index);
	size_t first, end;
	struct chains_mark chains;
	size_t tops, parents;
	int err;
};

static bool has_calls(void *context, const struct object_kind *kind)
{
	struct async_reader *reader = context;

	return async_role__has_calls(async_shapes__of(&reader->shapes, kind->type)->role);
}

static bool try_batch(void *context)
{
	struct batch *batch = context;
	struct pending *pending = batch->pending;
	struct async_reader *reader = pending->reader;

	async_chains__rewind(pending->chains, batch->chains);
	pending->old_tops.all.count = batch->tops;
	pending->old_tops.parents.count = batch->parents;
	batch->err = reader->epoch.old_moves == pending->old.epoch.old_moves ? 0 : -ESTALE;
	if (pending->ranges_window != reader->window && !async_reader__read_ranges(reader))
		return false;
	pending->ranges_window = reader->window;
	for (size_t i = batch->first; i < batch->end && !batch->err; i++)
		batch->take(pending, i);
	return true;
}

static int in_batches(struct pending *pending, size_t count,
		      void (*take)(struct pending *pending, size_t index))
{
	int err = 0;

	for (size_t first = 0; first < count && !err; first += BATCH_SIZE) {
		struct batch batch = { pending,
				       take,
				       first,
				       MIN(first + BATCH_SIZE, count),
				       async_chains__mark(pending->chains),
				       pending->old_tops.all.count,
				       pending->old_tops.parents.count };

		err = async_reader__between_collections(pending->reader, try_batch, &batch)
			      ?: batch.err;
		if (!err && clock__monotonic() > pending->reader->deadline_ns)
			err = -ETIME;
	}
	return err;
}

static void climb_old(struct pending *pending, size_t index)
{
	async_tops__climb(&pending->old_tops, pending->reader, pending->old.found.items[index]);
}

static void descend(struct pending *pending, const struct async_top *top)
{
	if (pending->wants_chains)
		async_chains__add_all(pending->chains, pending->reader, top->task, top->blocker);
}

static void descend_old(struct pending *pending, size_t index)
{
	descend(pending, &pending->old_tops.all.items[index]);
}

/* A caller is suspended after its callee, so it can have been allocated since the search. */
static void climb_young(struct pending *pending)
{
	struct async_tops *tops = &pending->young_tops;
	const struct heap_search *young = &pending->young;
	size_t limit;

	tops->all.count = tops->parents.count = 0;
	vec_for_each(task, &young->found)
		async_tops__climb(tops, pending->reader, *task);
	limit = 2 * tops->parents.count + CALL_DEPTH_LIMIT;
	for (size_t i = 0; i < MIN(tops->parents.count, limit); i++) {
		uint64_t parent = tops->parents.items[i].parent;

		if (!async_reader__is_old(pending->reader, parent) &&
		    !heap_search__has_found(young, parent))
			async_tops__climb(tops, pending->reader, parent);
	}
}

static void read_young(struct pending *pending, size_t index UNUSED)
{
	struct async_reader *reader = pending->reader;
	int err = heap_search__run(&pending->young, SPACES_YOUNG);

	/* Then a collection has run, and this will be tried again. */
	if (err == -ESTALE)
		return;
	if (err)
		pending->chains->incomplete = heap_search__explain(err);
	pending->may_have_missed =
		memcmp(&pending->old.epoch, &reader->epoch, sizeof(reader->epoch)) != 0;
	object_reader__refresh(&reader->objects);
	climb_young(pending);
	async_tops__break_cycles(&pending->young_tops);
	async_tops__sort(&pending->young_tops, reader);
	vec_for_each(top, &pending->young_tops.all)
		descend(pending, top);
}

static int read_all(struct pending *pending)
{
	struct async_tops *old_tops = &pending->old_tops;
	int err = heap_search__run(&pending->old, SPACES_OLD);

	async_chains__rewind(pending->chains, (struct chains_mark){ 0 });
	old_tops->all.count = old_tops->parents.count = pending->reader->links.count = 0;
	err = err ?: in_batches(pending, pending->old.found.count, climb_old);
	async_tops__break_cycles(old_tops);
	err = err ?: in_batches(pending, 1, read_young);
	async_tops__sort(old_tops, pending->reader);
	return err ?: in_batches(pending, old_tops->all.count, descend_old);
}

int pending_calls__read(struct async_reader *reader, struct async_chains *chains)
{
	const struct heap_search search = { &reader->kinds, reader->bulk, reader->deadline_ns,
					    has_calls, reader };
	struct async_chains none = { 0 };
	struct pending pending = { reader, chains ?: &none, chains, search, search };
	int err;

	for (int repeats = 0;; repeats++) {
		int64_t began = clock__monotonic();

		err = read_all(&pending);
		if (clock__monotonic() > reader->deadline_ns ||
		    !(err == -ESTALE ||
		      (!err && pending.may_have_missed && repeats < REPEAT_LIMIT &&
		       clock__monotonic() - began < QUICK_NS)))
			break;
	}
	if (pending.old.unread_bytes || pending.young.unread_bytes)
		pending.chains->incomplete =
			"a part of its heap is swapped out, and was not searched";
	async_chains__settle(pending.chains);
	async_tops__free(&pending.old_tops);
	async_tops__free(&pending.young_tops);
	heap_search__free(&pending.old);
	heap_search__free(&pending.young);
	return err;
}
