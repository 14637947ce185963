#include "clr/library/async/completers.h"

#include "base/text.h"
#include "clr/walk/dominators.h"

#define HOLDER_DEPTH_LIMIT 64

enum {
	IS_AWAITED = 1,
	IS_AWAITER = 2,
};

struct inquiry {
	struct async_reader *reader;
	struct gc_epoch epoch; /* of the reader's last window */
	uint64_t window;
	VEC(struct async_chain *) chains; /* those that are still open to doubt */
	struct heap_walk walk;
	uint32_t *referrers; /* by object: the one before it on a way from a root, or NO_OBJECT */
};

static bool is_in_place(const struct inquiry *inquiry, const struct async_chain *chain,
			const struct gc_epoch *epoch)
{
	if (!chain->window)
		return epoch->old_moves == inquiry->epoch.old_moves;
	return chain->window == inquiry->window &&
	       memcmp(epoch, &inquiry->epoch, sizeof(*epoch)) == 0;
}

static uint32_t index_of(const struct inquiry *inquiry, const struct async_chain *chain,
			 uint64_t address)
{
	return is_in_place(inquiry, chain, &inquiry->walk.snapshot.epoch)
		       ? heap_graph__find(&inquiry->walk.graph, address, false)
		       : NO_OBJECT;
}

static uint8_t *mark_awaits(const struct inquiry *inquiry)
{
	uint8_t *marks = xcalloc(heap_graph__count(&inquiry->walk.graph), 1);

	vec_for_each(chain, &inquiry->chains) {
		uint32_t awaited = index_of(inquiry, *chain, (*chain)->awaited);
		uint32_t awaiter = index_of(inquiry, *chain, (*chain)->awaiter);

		if (awaited != NO_OBJECT && awaiter != NO_OBJECT) {
			marks[awaited] |= IS_AWAITED;
			marks[awaiter] |= IS_AWAITER;
		}
	}
	return marks;
}

static enum root_tier tier_of(const struct heap_walk *walk, uint32_t root)
{
	return walk->roots.all.items[walk->graph.objects.items[root].kind].tier;
}

/*
 * A call can reach the task that it awaits, but cannot complete it, so that step is never taken.
 * Roots are followed tier by tier, so that a stale word on a stack cannot hide a task's holder.
 */
static void find_referrers(struct inquiry *inquiry)
{
	const struct heap_graph *graph = &inquiry->walk.graph;
	uint32_t count = heap_graph__count(graph), queued = 0;
	uint32_t *queue = xcalloc(count, sizeof(*queue));
	uint32_t *referrers = xreallocarray(inquiry->referrers, count, sizeof(*referrers));
	uint8_t *marks = mark_awaits(inquiry);

	memset(referrers, 0xff, count * sizeof(*referrers));
	for (uint32_t i = 0, root = graph->first_root; i < queued || root < count; i++) {
		if (i == queued) {
			enum root_tier tier = tier_of(&inquiry->walk, root);

			while (root < count && tier_of(&inquiry->walk, root) == tier)
				queue[queued++] = root++;
		}
		heap_graph_for_each_edge(edge, graph, queue[i]) {
			uint32_t target = graph->edges.items[edge];

			if (target >= graph->first_root || referrers[target] != NO_OBJECT ||
			    (marks[queue[i]] & IS_AWAITER && marks[target] & IS_AWAITED))
				continue;
			referrers[target] = queue[i];
			queue[queued++] = target;
		}
	}
	inquiry->referrers = referrers;
	free(marks);
	free(queue);
}

static struct object_kind *kind_of(struct inquiry *inquiry, uint32_t object)
{
	return inquiry->walk.kinds.all.items[inquiry->walk.graph.objects.items[object].kind];
}

static enum async_role role_of(struct inquiry *inquiry, uint32_t object)
{
	return async_shapes__of(&inquiry->reader->shapes, kind_of(inquiry, object)->type)->role;
}

/* The static, or else the nearest object of the app's, that alone holds @source. */
static const char *name_holder(struct inquiry *inquiry, uint32_t source)
{
	struct heap_walk *walk = &inquiry->walk;
	uint32_t holder = walk->dominators[source];

	for (int depth = 0; holder < walk->graph.first_root && depth < HOLDER_DEPTH_LIMIT;
	     depth++) {
		const struct object_kind *kind =
			object_kinds__describe(&walk->kinds, kind_of(inquiry, holder));

		if (role_of(inquiry, holder) != ASYNC_OTHER)
			return NULL;
		if (!text__starts_with(kind->name, "System.") &&
		    !text__starts_with(kind->name, "Microsoft.") && !clr_type__is_array(kind->type))
			return kind->short_name;
		holder = walk->dominators[holder];
	}
	if (holder >= walk->graph.first_root && holder < heap_graph__count(&walk->graph)) {
		const struct heap_root *root =
			&walk->roots.all.items[walk->graph.objects.items[holder].kind];

		if (root->tier == TIER_STATICS)
			return root->name + strlen("static ");
	}
	return NULL;
}

/* Names the holders, and keeps the chains whose task has none. */
static void judge(struct inquiry *inquiry)
{
	size_t kept = 0;

	find_referrers(inquiry);
	vec_for_each(item, &inquiry->chains) {
		struct async_chain *chain = *item;
		uint32_t task = index_of(inquiry, chain, chain->awaited);
		uint32_t referrer = task == NO_OBJECT ? NO_OBJECT : inquiry->referrers[task];
		const char *holder =
			referrer < inquiry->walk.graph.first_root &&
					role_of(inquiry, referrer) == ASYNC_COMPLETION_SOURCE
				? name_holder(inquiry, referrer)
				: NULL;

		if (holder) {
			chain->wait.kind = WAITS_FOR_HELD_TASK;
			chain->wait.name = async_reader__keep(inquiry->reader, holder);
		} else if (task != NO_OBJECT && referrer == NO_OBJECT) {
			inquiry->chains.items[kept++] = chain;
		}
	}
	inquiry->chains.count = kept;
}

/* A task that was completed during the walk has lost its holder for a good reason. */
static bool condemn(void *context)
{
	struct inquiry *inquiry = context;
	struct async_reader *reader = inquiry->reader;

	vec_for_each(chain, &inquiry->chains) {
		object_reader__next(&reader->objects);
		(*chain)->wait.kind =
			is_in_place(inquiry, *chain, &reader->epoch) &&
					task__is_pending(reader, async_reader__try(
									 reader, (*chain)->awaited))
				? WAITS_FOR_ABANDONED_TASK
				: WAITS_FOR_TASK;
	}
	return true;
}

/* A walk is no snapshot, and can miss a holder that moves the task from one place to another. */
static bool walk_twice(struct inquiry *inquiry)
{
	for (int walks = 0; walks < 2 && inquiry->chains.count; walks++) {
		if (!heap_walk__run(&inquiry->walk) || inquiry->walk.incomplete)
			return false;
		judge(inquiry);
	}
	return !async_reader__between_collections(inquiry->reader, condemn, inquiry);
}

void completers__find(struct async_reader *reader, struct async_chains *chains,
		      struct walk_options options,
		      bool (*matters)(const struct async_reader *reader,
				      const struct async_chains *chains,
				      const struct async_chain *chain))
{
	struct inquiry inquiry = { reader, reader->epoch, reader->window };

	vec_for_each(chain, &chains->all)
		if (chain->wait.kind == WAITS_FOR_TASK && matters(reader, chains, chain))
			vec__push(&inquiry.chains, chain);
	if (!inquiry.chains.count)
		return;
	heap_walk__init(&inquiry.walk, reader->runtime, options);
	if (!walk_twice(&inquiry) && !chains->incomplete)
		chains->incomplete = object_kinds__intern(
			&reader->kinds,
			xasprintf("who can complete its tasks is not known, since %s",
				  inquiry.walk.incomplete ?: inquiry.walk.problem.text));
	heap_walk__free(&inquiry.walk);
	vec__free(&inquiry.chains);
	free(inquiry.referrers);
}
